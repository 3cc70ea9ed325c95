- community.general.kernel_blacklist: {name: nouveau}
- community.general.kernel_blacklist: {name: nouveau}
- community.general.kernel_blacklist: {name: irdma}
- community.general.kernel_blacklist: {name: nouveau, state: absent}
- command: cat /etc/modprobe.d/blacklist-ansible.conf
- shell: |
    printf 'Package: probe\nStatus: install ok installed\nSection: net\nArchitecture: all\nVersion: 1:2.0-1\nMaintainer: t\nDescription: t\n\n' >/var/lib/dpkg/status
    : >/var/lib/dpkg/info/probe.list; touch /opt/mpi1 /opt/mpi2; ln -sf /usr/share/zoneinfo/Etc/UTC /etc/localtime; echo Etc/UTC >/etc/timezone
    mkdir -p /etc/ansible/facts.d; cd /etc/ansible/facts.d
    printf '#!/bin/sh\necho "{\\"count\\": 8}"\n' >gpus.fact; chmod +x gpus.fact
    printf '[Rack]\nRow = 4\nname: a b\n' >place.fact; echo '[1, 2.5, null]' >list.fact; echo x >other
- dpkg_selections: {name: probe, selection: hold}
- dpkg_selections: {name: probe, selection: hold}
- dpkg_selections: {name: nowhere, selection: hold}
- setup: {filter: ansible_local}
- {community.general.alternatives: {name: mpi, link: /opt/mpi, path: /opt/mpi1}, ignore: msg}
- {community.general.alternatives: {name: mpi, path: /opt/mpi2, priority: 70, state: present}, ignore: msg}
- {community.general.alternatives: {name: mpi, path: /opt/mpi1}, ignore: msg}
- command: readlink -f /opt/mpi
- {community.general.alternatives: {name: mpi, path: /opt/mpi1, state: auto}, ignore: msg}
- command: readlink -f /opt/mpi
- {community.general.alternatives: {name: mpi, path: /opt/mpi2, state: absent}, ignore: msg}
- {community.general.alternatives: {name: mpi, path: /opt/none}, ignore: msg}
- command: readlink -f /opt/mpi
- {community.general.timezone: {name: Asia/Tokyo}, check_mode: true, ignore: msg}
- community.general.timezone: {name: Nowhere/Town}
