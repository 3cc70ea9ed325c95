# What `rdmarun upgrade` runs, and `import_playbook: rdmarun.upgrade`.
# docs/setup.md lists its variables.
- name: Stage the upgrade
  hosts: "{{ rdma_upgrade_hosts | default('all') }}"
  become: true
  gather_facts: false
  # Nothing has been disturbed yet, so this is the moment to stop.
  any_errors_fatal: true
  vars:
    rdma_upgrade_reboots: &reboots "{{ rdma_upgrade_activate | default('reset') == 'reboot' }}"
  tasks:
    - name: Check the settings
      assert:
        that:
          - rdma_upgrade_ofed is defined or rdma_upgrade_firmware is defined
          - rdma_upgrade_activate | default('reset') in ['reset', 'reboot']
        fail_msg: Set rdma_upgrade_ofed, rdma_upgrade_firmware or both. rdma_upgrade_activate is reset or reboot.
        quiet: true
      tags: [always]

    - name: Stage the driver
      rdma_ofed:
        <<: &driver
          src: "{{ rdma_upgrade_ofed }}"
          checksum: "{{ rdma_upgrade_ofed_checksum | default(omit) }}"
          add_kernel_support: "{{ rdma_upgrade_add_kernel_support | default(omit) }}"
          restart: "{{ 'reboot' if rdma_upgrade_reboots else 'openibd' }}"
          extra_args: "{{ rdma_upgrade_ofed_extra_args | default(omit) }}"
          force: "{{ rdma_upgrade_force | default(omit) }}"
        stage_only: true
      when: rdma_upgrade_ofed is defined
      register: rdma_upgrade_staged_driver
      tags: [stage, always]

    - name: Stage the firmware
      rdma_firmware:
        <<: &firmware
          images: "{{ rdma_upgrade_firmware }}"
          allow_downgrade: "{{ rdma_upgrade_allow_downgrade | default(omit) }}"
          backup_dir: "{{ rdma_upgrade_backup_dir | default(omit) }}"
          activate: "{{ 'reboot' if rdma_upgrade_reboots else 'reset' }}"
          force: "{{ rdma_upgrade_force | default(omit) }}"
        stage_only: true
      when: rdma_upgrade_firmware is defined
      register: rdma_upgrade_staged_firmware
      tags: [stage, always]

    - name: Find the kinds of card
      rdma_facts:
      tags: [upgrade]

    # A batch often fills a leaf, and its tests with other hosts must then take turns on the uplinks.
    - name: Find the switches
      rdma_topology:
      tags: [upgrade]

    - name: Plan the batches
      rdma_rollout:
        <<: &rollout
          partners: "{{ rdma_upgrade_partners | default(groups.all) }}"
          force: "{{ rdma_upgrade_force | default(omit) }}"
        step: plan
        # Where staging was skipped, any card may be due.
        driver: "{{ rdma_upgrade_staged_driver is undefined or rdma_upgrade_staged_driver.due | default(false) }}"
        firmware: "{{ rdma_upgrade_staged_firmware.cards | default([]) | selectattr('due') | map(attribute='psid') | list }}"
        reason: "{{ rdma_upgrade_staged_driver.obstacle | default('') or rdma_upgrade_staged_firmware.obstacle | default('') }}"
      tags: [upgrade]

- name: Upgrade
  hosts: "{{ rdma_upgrade_hosts | default('all') }}"
  become: true
  gather_facts: false
  serial: "{{ rdma_upgrade_serial | default([1, '10%']) }}"
  any_errors_fatal: true
  # One tag for all, so that the test cannot be left out by mistake.
  tags: [upgrade]
  vars:
    rdma_upgrade_reboots: *reboots
    rdma_upgrade_others: "{{ rdma_upgrade_partners | default(groups.all) | difference(ansible_play_batch) }}"
    # A job may begin at any moment, and then the next disruptive step is refused.
    rdma_upgrade_refusal: >-
      {{ rdma_upgrade_unpacked.refused | default(rdma_upgrade_burned.refused) | default(rdma_upgrade_installed.refused) | default('') }}
  tasks:
    - name: Check that a host stays outside the batch
      assert:
        that: rdma_upgrade_others | length > 0
        fail_msg: The batch is tested against a host outside it, and there is none. Make rdma_upgrade_serial smaller.
        quiet: true
      run_once: true

    - name: See that the batch is idle
      rdma_rollout:
        <<: *rollout
        step: admit

    - name: Measure the batch before its upgrade
      rdma_rollout:
        <<: *rollout
        step: measure
        tests:
          - &bandwidth
            partners: "{{ rdma_upgrade_others }}"
            min_coverage: 100
            fatal: false
          # Each argument here overrides a variable that is meant for bandwidth.
          - &latency
            <<: *bandwidth
            tool: ib_write_lat
            size: 2
            sizes: []
            iterations: 1000
            variants: []
            connection: RC
            memory: host
            bidirectional: false
            timeout: 30

    - name: Install the driver
      rdma_ofed:
        <<: *driver
        restart: "{{ 'none' if rdma_upgrade_reboots else 'openibd' }}"
      when: rdma_upgrade_ofed is defined
      register: rdma_upgrade_unpacked
      failed_when: rdma_upgrade_unpacked is failed and not rdma_upgrade_refusal

    - name: Burn and activate the firmware
      rdma_firmware: *firmware
      when: rdma_upgrade_firmware is defined and not rdma_upgrade_refusal
      register: rdma_upgrade_burned
      failed_when: rdma_upgrade_burned is failed and not rdma_upgrade_refusal

    # Does nothing where a restart, or the firmware's reboot, has loaded it.
    - name: Make sure that the driver is loaded
      rdma_ofed: *driver
      when: rdma_upgrade_ofed is defined and not rdma_upgrade_refusal
      register: rdma_upgrade_installed
      failed_when: rdma_upgrade_installed is failed and not rdma_upgrade_refusal

    - name: Pass over the hosts that refused a step
      rdma_rollout:
        step: leave
        reason: "a step was refused: {{ rdma_upgrade_refusal }}"
        touched: "{{ rdma_upgrade_unpacked is changed or rdma_upgrade_burned is changed or rdma_upgrade_installed is changed }}"
      when: rdma_upgrade_refusal | length > 0

    # The intended versions replace any that the inventory still expects.
    - name: Check the batch
      rdma_check:
        expect: "{{ rdma_check_expect | default({}) | combine(rdma_upgrade_intended, recursive=true) }}"
        fatal: false
      vars:
        rdma_upgrade_cards: "{{ rdma_upgrade_burned.cards | default([]) | selectattr('image_version') }}"
        rdma_upgrade_intended:
          rolling: true
          firmware: "{{ rdma_upgrade_cards | items2dict(key_name='psid', value_name='image_version') }}"
          driver: "{{ rdma_upgrade_installed.loaded_version | default(omit, true) }}"

    - name: Measure bandwidth against hosts outside the batch
      rdma_perftest: *bandwidth

    - name: Measure latency against hosts outside the batch
      rdma_perftest: *latency

    - name: Compare with before the upgrade
      rdma_rollout:
        step: judge
