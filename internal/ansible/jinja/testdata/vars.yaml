nothing: null
count: 3
rate: 196.85
guid: 0xb8599f0300a1b2c3
word: mlx5_0
numbers: [3, 1, 2]
words: [b, A, c, a]
card: {name: mlx5_0, ports: [1, 2], firmware: {major: 20, minor: 39}}
ports:
  - {name: ib1, rate: 200, up: true, tags: [x, y]}
  - {name: ib0, rate: 100, up: false, tags: []}
  - {name: IB2, rate: 200, up: true, tags: [z], mtu: 4096}
partial: {good: 1, bad: "{{ absent }}", sibling: "{{ partial.good + 1 }}"}
holey: [1, "{{ absent }}", 3]
indirect: "{{ numbers }}"
sentence: "{{ word }} has {{ count }}"
broken: "{{ absent + 1 }}"
faulty: "{{ 1 / 0 }}"
omitted: "{{ absent | default(omit) }}"
ping: "{{ pong }}"
pong: "{{ ping }}"
inside: {itself: "{{ inside }}"}
keyed: {"{{ word }}": 1}
unsafe: !unsafe "{{ 6 * 7 }}"
lines: "one\ntwo\n\nfour\n"
changed_result: {changed: true, failed: false}
failed_result: {changed: false, failed: true}
skipped_result: {changed: false, skipped: true}
loop_result: {results: [{changed: false}, {changed: true}]}
prose: >-
  The quick brown fox jumps over the lazy dog, and then the quick brown fox jumps over the lazy dog
  again, until the line is well past eighty columns and has to be folded more than once by the writer.
awkward: ["", "yes", "1", "1.5", "1e3", "0x1f", "089", "1:30", "~", "2020-01-02", "a: b", "a:b", "a #b", "- a", "-a", "it's",
  " a", "a ", "a\nb", "a\n", "a\n\nb\n\n", "a \nb", "a\tb", "é", "*a", "a,b", "[a]", "10.0.0.1", "y", "\"q\"", "?", "a\\b"]
switch: "false"
addresses: [192.0.2.1, 192.0.2.0/24, 10.1.2.3/16, 10.0.0.255/24, 10.0.0.0/31, 10.0.0.1/31, 8.8.8.8/32, 10.1.2.3/255.255.255.0,
  127.0.0.1, 224.0.0.1, 169.254.1.1, "::1", "fe80::1/64", "2001:db8::/32", "2a00:1::5/64", "::ffff:10.0.0.1", "2002:808:808::1/48",
  167772161, "167772161/24", 42540766412265424405338506004571095040, node1, "", 10.0.0.256, "10.1", true]
users:
  - {name: ann, keys: [a, b], db: {hosts: [h1]}}
  - {name: bob, keys: [c]}
sealed: |
  $ANSIBLE_VAULT;1.1;AES256
  35643930393965316638353862643034363762613164623430653161623937316137653838323564
  3637313966623765363335393530396365373563323535310a356235363863336636313731353031
  39333639636661313933633937643430623834343530343038303036313338633263363933623736
  3766306235623462320a343664613564343530396665333633656634376665646462343465376139
  6261
