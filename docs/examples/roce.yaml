# From a bare operating system to a tested RoCE fabric, with the distribution's driver:
#
#   rdmarun -i hosts.yaml roce.yaml
#
# Without RDMA cards, add -e soft_roce=true and a threshold such as -e rdma_perftest_min_gbps=0.1.
# docs/bring-up.md says which steps run on the simulator.
- name: Bring up RoCE
  hosts: roce
  become: true
  gather_facts: false
  tasks:
    - name: Install the packages and load the driver
      rdma_inbox:
        modules: "{{ ['rdma_rxe'] if soft_roce | bool else omit }}"
      tags: [driver]

    - name: Tune the host
      rdma_tune: {stop_irqbalance: true}
      tags: [tune]

    - name: Address the interface
      rdma_roce:
        interface: "{{ roce_interface }}"
        subnet: "{{ roce_subnet }}"
        mtu: "{{ roce_mtu }}"
        soft_device: "{{ 'rxe0' if soft_roce | bool else omit }}"
      tags: [address]

    # ToS 106 is DSCP 26, which is priority 3. The switch needs the same settings.
    - name: Make priority 3 lossless
      rdma_roce:
        interface: "{{ roce_interface }}"
        trust: dscp
        pfc: [3]
        tos: 106
        roce_version: 2
      when: not soft_roce | bool
      tags: [qos]

    # A new MTU or PFC setting may make the link train again.
    - name: Wait for the link
      wait_for: {path: "/sys/class/net/{{ roce_interface }}/carrier", search_regex: "^1", timeout: 120}
      tags: [address, qos]

    - name: Check every layer
      rdma_check:
      tags: [check]

    - name: Measure bandwidth
      rdma_perftest:
      tags: [bandwidth]
