# Rolls out a new driver and firmware, a canary first, and tests each batch before the next:
#
#   rdmarun -i hosts.yaml upgrade.yaml -t stage    # send the files, while jobs still run
#   rdmarun -i hosts.yaml upgrade.yaml             # passes over the hosts that are busy
#
# docs/setup.md lists the variables.
- import_playbook: rdmarun.upgrade
  vars:
    rdma_upgrade_hosts: infiniband
    rdma_upgrade_partners: "{{ groups.infiniband }}"
    rdma_upgrade_serial: [1, 25%]
    rdma_upgrade_ofed: "{{ ofed_bundle }}"
    rdma_upgrade_firmware: "{{ firmware_images }}"
    rdma_upgrade_activate: reset
