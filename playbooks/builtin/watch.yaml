# What `rdmarun watch` runs. It sends no traffic and changes nothing, so a job may be running.
- name: Watch the RDMA fabric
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

    - name: Watch the counters
      rdma_watch:
      tags: [always]
