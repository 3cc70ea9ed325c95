# Puts the hosts of `rdmasim up` into the groups of infiniband.yaml and roce.yaml.
# docs/bring-up.md has the commands, and the steps that a simulated host cannot take.
infiniband:
  hosts:
    node[01:04]:
roce:
  hosts:
    node[01:04]:
