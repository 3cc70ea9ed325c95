# Twenty steps: the facts, eighteen tasks and a handler.
- name: Set up a compute node
  hosts: all
  vars:
    home: /opt/site
    rails: [mlx5_0, mlx5_1]
  tasks:
    - name: Refuse other systems
      assert:
        that: ansible_facts.system == 'Linux'

    - name: Make the folders
      file: {path: "{{ item }}", state: directory, mode: "0755"}
      loop: ["{{ home }}/bin", "{{ home }}/etc", /var/log/site]

    - name: Raise the limits
      copy: {src: limits.conf, dest: /etc/security/limits.d/site.conf, owner: root, group: root, mode: "0644"}

    - name: Install the health check
      copy: {src: health, dest: "{{ home }}/bin/health", mode: "0755"}

    - name: Write the message of the day
      copy:
        content: "{{ inventory_hostname }} is managed from afar.\n"
        dest: /etc/motd
        mode: "0644"

    - name: Configure the agent
      template: {src: agent.conf.j2, dest: "{{ home }}/etc/agent.conf", mode: "0640"}
      notify: Reload the agent

    - name: Size the socket buffers
      lineinfile:
        path: "{{ home }}/etc/sysctl.conf"
        regexp: ^net.core.rmem_max
        line: net.core.rmem_max = 16777216
        create: true
        mode: "0644"

    - name: Name the file server
      lineinfile: {path: /etc/hosts, line: 198.19.0.250 storage}

    - name: Set the login environment
      blockinfile:
        path: /etc/profile
        block: |
          PATH=$PATH:{{ home }}/bin
          export UCX_NET_DEVICES={{ rails | join(':1,') }}:1

    - name: Keep new files private
      replace: {path: /etc/login.defs, regexp: '^UMASK\s+\d+', replace: UMASK 027}

    - name: Put the health check on the PATH
      file: {src: "{{ home }}/bin/health", dest: /usr/local/bin/health, state: link}

    - name: Look for a hold
      stat: {path: "{{ home }}/etc/hold"}
      register: hold

    - name: Make the state folder once
      command: mkdir /var/log/site/state
      args: {creates: /var/log/site/state}
      when: not hold.stat.exists

    - name: Read the kernel's release
      command: uname -r
      register: kernel
      changed_when: false

    - name: Count the accounts that can log in
      shell: grep -v nologin /etc/passwd | wc -l
      register: accounts
      changed_when: false

    - name: Sum up
      set_fact:
        summary: "{{ kernel.stdout }}, {{ accounts.stdout }} accounts"

    - name: Describe the node
      template: {src: node.txt.j2, dest: "{{ home }}/etc/node.txt", mode: "0644"}

    - name: Remove the old banner
      file: {path: /etc/issue.net, state: absent}

  handlers:
    - name: Reload the agent
      shell: health >>/var/log/site/reloads
