# From a bare operating system to a tested InfiniBand fabric, with NVIDIA's driver:
#
#   rdmarun -i hosts.yaml infiniband.yaml
#
# It restarts the driver and resets cards, and refuses to on a host that is in use.
# docs/bring-up.md says which steps run on the simulator.
- name: Bring up InfiniBand
  hosts: infiniband
  become: true
  gather_facts: false
  tasks:
    - name: Install OFED
      rdma_ofed: {src: "{{ ofed_bundle }}", restart: openibd}
      tags: [ofed]

    - name: Update the firmware
      rdma_firmware: {images: "{{ firmware_images }}", activate: reset}
      tags: [firmware]

    # Every card of the host: name them in devices if one must stay Ethernet.
    - name: Set the link type
      rdma_nvconfig: {link_type: infiniband, activate: reset}
      tags: [link_type]

    - name: Tune the host
      rdma_tune: {stop_irqbalance: true}
      tags: [tune]

    # Leave the group empty if a switch manages the fabric.
    - name: Run a primary and a standby subnet manager
      rdma_opensm: {priority: "{{ opensm_priority }}"}
      when: "'managers' in group_names"
      tags: [opensm]

    - name: Wait for the ports
      rdma_port: {devices: "{{ ipoib_rails | map(attribute='interface') }}"}
      tags: [ipoib]

    - name: Address IPoIB
      rdma_ipoib: {rails: "{{ ipoib_rails }}"}
      tags: [ipoib]

    - name: Check every layer
      rdma_check:
      tags: [check]

    - name: Measure bandwidth
      rdma_perftest:
      tags: [bandwidth]
