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
      tags: [always]

    - name: Check the hosts and switches again
      rdma_recheck:
        step: check
      tags: [always]

    - name: Measure again
      rdma_recheck:
        step: measure
      tags: [always]

    - name: Compare with the report
      rdma_recheck:
        step: judge
      tags: [always]
