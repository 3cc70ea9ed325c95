# What `rdmarun accept` runs. It changes nothing on the hosts.
# The variables of validate tune it, and rdma_accept_duration is the burn-in's, in seconds.
- name: Accept the RDMA fabric
  hosts: all
  gather_facts: false
  tasks:
    # Always, since the routes set the tests' limits. To read every module takes long, so that goes by the tag.
    - name: Find the switches, and check the cabling
      rdma_topology:
        switch_modules: >-
          {{ rdma_topology_switch_modules | default('all' if ansible_run_tags | intersect(['all', 'topology']) else 'suspects') }}
      tags: [always]

    - name: Check the hosts
      rdma_check:
      register: rdma_accept_checked
      tags: [always]

    - name: Measure bandwidth
      rdma_perftest:
      tags: [bandwidth]

    - name: Measure latency
      rdma_perftest:
        tool: ib_write_lat
        pattern: auto
        size: 2
        sizes: []
        iterations: 1000
        variants: []
        connection: RC
        memory: host
        bidirectional: false
        timeout: 30
      tags: [latency]

    # The threshold of a port alone does not hold where links are shared.
    - name: Measure the bisection
      rdma_perftest:
        pattern: bisection
        min_gbps: 0
      tags: [bisection]

    - name: Measure from the memory of NVIDIA's GPUs
      rdma_perftest:
        pattern: auto
        memory: cuda
        devices: "{{ rdma_accept_checked.gpu_devices }}"
      when: rdma_accept_checked.gpu_memory == 'cuda'
      tags: [gpu]

    - name: Measure from the memory of AMD's GPUs
      rdma_perftest:
        pattern: auto
        memory: rocm
        devices: "{{ rdma_accept_checked.gpu_devices }}"
      when: rdma_accept_checked.gpu_memory == 'rocm'
      tags: [gpu]

    - name: Run collectives
      rdma_nccl:
      when: rdma_accept_checked.gpu_memory != '' and rdma_accept_checked.gpu_hosts > 1
      tags: [nccl]

    - name: Burn in
      rdma_perftest:
        pattern: soak
        duration: "{{ rdma_accept_duration | default(1800) }}"
        variants: []
      tags: [burn-in]

    - name: Check the hosts after the load
      rdma_check:
      tags: [burn-in]

    - name: See whether the switches counted errors
      rdma_topology:
        errors_only: true
      tags: [topology]

    - name: Gather diagnostics from the culprits
      rdma_diagnostics:
      tags: [never, diagnostics]
