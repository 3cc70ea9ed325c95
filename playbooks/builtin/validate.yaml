# What `rdmarun validate` runs. It changes nothing on the hosts.
# Variables named rdma_check_<argument>, rdma_perftest_<argument> and rdma_nccl_<argument> tune it.
- name: Validate the RDMA fabric
  hosts: all
  gather_facts: false
  tasks:
    - name: Find the RDMA ports
      rdma_facts:
      tags: [always]

    - name: Find the switches
      rdma_topology:
      tags: [topology]

    - name: Check the hosts
      rdma_check:
      tags: [check]

    - name: Measure bandwidth
      rdma_perftest:
      tags: [bandwidth]

    # Each argument here overrides a variable that is meant for bandwidth.
    - name: Measure latency
      rdma_perftest:
        tool: ib_write_lat
        pattern: "{{ 'loopback' if rdma_perftest_pattern | default('') == 'loopback' else 'auto' }}"
        size: 2
        sizes: []
        iterations: 1000
        variants: []
        connection: RC
        memory: host
        bidirectional: false
        timeout: 30
      tags: [latency]

    - name: Find the switches, for the collectives
      rdma_topology:
      when: not ansible_run_tags | intersect(['all', 'topology']) and 'topology' not in ansible_skip_tags
      tags: [never, nccl]

    - name: Run collectives
      rdma_nccl:
      tags: [never, nccl]

    - name: See whether the switches counted errors
      rdma_topology:
        errors_only: true
      tags: [topology]

    - name: Gather diagnostics from the culprits
      rdma_diagnostics:
      tags: [never, diagnostics]
