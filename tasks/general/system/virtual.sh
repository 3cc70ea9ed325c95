if [ -e /.dockerenv ]; then say container docker; elif [ -e /run/.containerenv ]; then say container podman; fi
[ ! -e /sys/module/kvm/initstate ] || say kvm
