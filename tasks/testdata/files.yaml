- shell: |
    cd {{ D }}; umask 022; mkdir -p t/sub/deep t/.hid
    printf 'one\ntwo\n' >t/a.conf; printf 'x two\n' >t/sub/b.conf; : >t/sub/deep/c.log; : >t/.dot; : >t/.hid/in
    ln -s a.conf t/link; ln -s sub t/dirlink; chmod 600 t/sub/b.conf; touch -d 2001-01-01 t/sub/deep/c.log
    printf '[a]\nk=1\nk=2\n[b]\nk=3\n[c]\nk=4\n' >r
    printf '#!/bin/sh\necho "$# $1"; echo oops >&2; : >made; exit $2\n' >s.sh; echo 'echo bare "$1"' >bare
- {find: {paths: "{{ D }}/t", get_checksum: true}, ignore: &own uid gid pw_name gr_name}
- {find: {paths: "{{ D }}/t", recurse: true, patterns: "*.conf,*.log", excludes: "a*"}, ignore: *own}
- {find: {paths: "{{ D }}/t", recurse: true, hidden: true, size: -1}, ignore: *own}
- {find: {paths: "{{ D }}/t", recurse: true, depth: 2, file_type: any}, ignore: uid gid pw_name gr_name size nlink examined}
- {find: {paths: "{{ D }}/t", file_type: link, patterns: 'l.n', use_regex: true}, ignore: *own}
- {find: {paths: "{{ D }}/t", recurse: true, contains: two}, ignore: *own}
- {find: {paths: "{{ D }}/t", recurse: true, contains: 'e\ntwo', read_whole_file: true}, ignore: *own}
- {find: {paths: "{{ D }}/t", recurse: true, age: 4w}, ignore: *own}
- {find: {paths: "{{ D }}/t", recurse: true, mode: "0600"}, ignore: *own}
- {find: {paths: "{{ D }}/t", recurse: true, mode: "0044", exact_mode: false, patterns: "*.conf"}, ignore: *own}
- {find: {paths: "{{ D }}/t", recurse: true, follow: true, patterns: b.conf}, ignore: *own}
- find: {paths: "{{ D }}/none"}
- {replace: {path: "{{ D }}/r", regexp: '^k=(\d)$', replace: 'key=\1'}, check_mode: true}
- replace: {path: "{{ D }}/r", regexp: '^k=(\d)$', replace: 'key=\1', after: '\[b\]', before: '\[c\]'}
- replace: {path: "{{ D }}/r", regexp: '^k=', replace: 'j=', before: '\[b\]'}
- replace: {path: "{{ D }}/r", regexp: '^k=\d\n', after: 'b.*c'}
- replace: {path: "{{ D }}/r", regexp: 'j', replace: j}
- {replace: {path: "{{ D }}/r", regexp: 'j', after: nowhere}, ignore: msg}
- replace: {path: "{{ D }}/r", regexp: 'nothing', mode: "0640"}
- replace: {path: "{{ D }}/none", regexp: x}
- replace: {path: "{{ D }}/t", regexp: x}
- command: cat {{ D }}/r
- {tempfile: {path: "{{ D }}/t/sub/deep", prefix: p., suffix: .s}, ignore: path uid gid owner group}
- {tempfile: {path: "{{ D }}/t/sub/deep", state: directory}, ignore: path uid gid owner group size}
- {tempfile: {path: "{{ D }}"}, check_mode: true}
- tempfile: {path: "{{ D }}/none"}
- shell: ls {{ D }}/t/sub/deep | sed -E 's/^(p|ansible)\.[[:alnum:]_]{8}/\1.X/'
- script: {cmd: "{{ D }}/s.sh 'a b' 0", chdir: "{{ D }}"}
- script: {cmd: "{{ D }}/s.sh a 3", chdir: "{{ D }}"}
- script: {cmd: "{{ D }}/s.sh", creates: "{{ D }}/made"}
- script: {cmd: "{{ D }}/s.sh", removes: "{{ D }}/none"}
- {script: {cmd: "{{ D }}/s.sh", creates: "{{ D }}/none"}, check_mode: true}
- {script: "{{ D }}/s.sh", check_mode: true}
- script: "{{ D }}/bare '$HOME;'"
- script: {cmd: "{{ D }}/bare x", executable: sh -e}
- raw: echo a; echo b >&2
- raw: exit 4
- {raw: echo, check_mode: true}
