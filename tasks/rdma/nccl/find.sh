# Follows facts.sh, and uses its functions. Finds the test program, its MPI and NCCL's settings. Expects $program,
# which may be empty, $named, the collective in its name, $collectives and $mpirun.
say nccl/node "$(uname -n)"
env | grep -E '^(NCCL|RCCL)_' | say_lines nccl/login
section nccl/system
cat -- "$root/etc/nccl.conf"
section nccl/user
cat -- "${NCCL_CONF_FILE:-$HOME/.nccl.conf}"
runs() { [ -f "$1" ] && [ -x "$1" ]; }
# find_program NAME FOLDER... prefers a build that is named for MPI.
find_program() {
	name=$1
	shift
	for folder; do
		for path in "$folder/${name}_mpi" "$folder/$name"; do runs "$path" && return; done
	done
	path=
	return 1
}
if [ -z "$program" ]; then
	path=$(command -v "${named}_perf_mpi" || command -v "${named}_perf") ||
		find_program "${named}_perf" "$root"/opt/nccl[-_]test*/build "$root"/opt/rccl-tests/build "$root"/usr/local/[nr]ccl-tests/build \
			"$root"/opt/oci-hpc/nccl-test/build "$root"/usr/local/cuda*/efa/test-cuda-* "$root"/opt/rocm/bin "$HOME"/[nr]ccl-tests/build
else
	case $program in
	\~/*) program=$HOME/${program#??} ;;
	/*) ;;
	*/*) program=$PWD/$program ;;
	*) program=$(command -v "$program") ;;
	esac
	if [ -d "$program" ]; then find_program "${named}_perf" "$program"; else path=$program; fi
fi
runs "$path" || path=
for collective in $collectives; do
	file=${path##*/}
	case $file in *"${named}_perf"*) file=${file%"${named}_perf"*}${collective}_perf${file##*"${named}_perf"} ;; *) [ "$collective" = "$named" ] || continue ;; esac
	runs "${path%/*}/$file" && say "nccl/program/$collective" "${path%/*}/$file"
done
if [ -n "$path" ]; then
	linked=$(ldd "$path")
	library=$(printf '%s\n' "$linked" | sed -n 's/^[[:space:]]*libmpi\.so[^ ]* => \(\/.*\)\/[^/]* (.*/\1/p')
	launcher=
	[ -z "$mpirun" ] || mpirun=$(command -v "$mpirun" || echo /)
	for candidate in ${library:+"$library/../bin/mpirun"} "$(command -v mpirun)" "$root"/usr/mpi/gcc/openmpi-*/bin/mpirun "$root"/opt/hpcx*/ompi/bin/mpirun \
		"$root"/opt/amazon/openmpi*/bin/mpirun "$root"/opt/openmpi*/bin/mpirun "$root"/opt/ompi/bin/mpirun "$root"/usr/lib64/openmpi/bin/mpirun "$root"/usr/local/*mpi/bin/mpirun; do
		candidate=${mpirun:-$candidate}
		runs "$candidate" || continue
		prefix=$(cd -P -- "${candidate%/*}/.." && pwd) || continue
		# Debian's /lib leads into /usr, whose libraries need no path.
		case $prefix in / | /usr) own='' ;; *) own=$prefix/lib:$prefix/lib64 ;; esac
		capture env LD_LIBRARY_PATH="$own${own:+${LD_LIBRARY_PATH:+:}}$LD_LIBRARY_PATH" "$candidate" --version
		case $answer in *'(Open MPI) '* | *'(OpenRTE) '*) launcher=$candidate && break ;; esac
	done
	if [ -n "$launcher" ]; then
		say nccl/mpirun "$(cd -P -- "${launcher%/*}" && pwd)/${launcher##*/}"
		say nccl/mpi "$answer"
		say nccl/mpi_libraries "$own"
	fi
	# A folder on this path would win over the program's own choice, so only a library that is missing is looked for.
	libraries=$LD_LIBRARY_PATH
	for folder in ${launcher:+"$prefix/lib" "$prefix/lib64"} "$root"/usr/local/cuda/lib64 "$root"/usr/local/cuda/lib "$root"/opt/nccl/build/lib "$root"/opt/rocm/lib "$root"/usr/local/lib; do
		for file in $(printf '%s\n' "$linked" | sed -n 's/ => not found//p'); do
			[ -e "$folder/$file" ] && libraries=$libraries${libraries:+:}$folder && linked=$(LD_LIBRARY_PATH=$libraries ldd "$path") && break
		done
	done
	say nccl/libraries "$libraries"
fi
# A job on one host uses no RDMA, and would lose its GPU's memory to the test.
capture nvidia-smi --query-compute-apps=pid,process_name --format=csv,noheader && printf '%s\n' "$answer" | grep -E '^[0-9]+, ' | say_lines nccl/working
for folder in "$root"/sys/class/kfd/kfd/proc/*; do
	[ -d "$folder/queues" ] && [ -n "$(ls "$folder/queues")" ] && say nccl/working "${folder##*/}, $(cat "$root/proc/${folder##*/}/comm")"
done
