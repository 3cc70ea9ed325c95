# What `rdmarun recheck` runs, on the hosts that a report left open. It changes
# nothing on them. rdma_recheck exists only here, since it holds the report.
- name: Recheck the RDMA ports
  hosts: all
  gather_facts: false
  tasks:
    - name: Read what the report left open
      rdma_recheck:
        step: begin
      tags: [always]

    - name: Find the RDMA ports
      rdma_facts:
      tags: [always]

    # The variable rdma_recheck_partners lists the only hosts that may be taken.
    - name: Find healthy partners
      rdma_recheck:
        step: recruit
      register: rdmarun_repetitions
      tags: [always]

    - name: Check the hosts and switches again
      rdma_recheck:
        step: repeat
        number: "{{ item }}"
      loop: "{{ rdmarun_repetitions.checks }}"
      tags: [always]

    # A test that leaves a port in doubt asks to be run again, with more partners.
    - name: Measure again
      rdma_recheck:
        step: repeat
        number: "{{ item }}"
      loop: "{{ rdmarun_repetitions.measurements }}"
      register: rdmarun_measured
      until: not rdmarun_measured.again | default(false)
      delay: 0
      tags: [always]

    - name: Compare with the report
      rdma_recheck:
        step: judge
      tags: [always]
