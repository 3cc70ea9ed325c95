/* A stand-in for nccl-tests under a real MPI. It moves no data. A host with /etc/slow halves the figure,
 * and one with /etc/hang waits for ever, deaf to every signal that can be ignored. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINE = 128 };

int main(int argc, char **argv) {
  int rank, ranks;
  char host[64], line[LINE];
  const char *mask = getenv("NCCL_TESTS_SPLIT_MASK"), *debug = getenv("NCCL_DEBUG"), *own = getenv("NCCL_OWN_NAME");
  long size = 0;
  for (int i = 1; i + 1 < argc; i++)
    if (!strcmp(argv[i], "-e")) size = atol(argv[i + 1]);
  setlinebuf(stdout);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  gethostname(host, sizeof host);
  if (!own || strcmp(own, host)) {
    printf("error: %s has the variables of %s\n", host, own ? own : "nobody");
    return 1;
  }

  int bits = mask ? strtol(mask, NULL, 16) : 0;
  char *lines = malloc(ranks * LINE);
  snprintf(line, LINE, "#  Rank %2d Group %2d Pid %6d on %10s device  0 [0000:19:00] Stand-in\n", rank, rank & bits, getpid(), host);
  MPI_Gather(line, LINE, MPI_BYTE, lines, LINE, MPI_BYTE, 0, MPI_COMM_WORLD);
  for (int i = 0; rank == 0 && i < ranks; i++) fputs(lines + i * LINE, stdout);
  if (debug && !strcmp(debug, "INFO")) fprintf(stderr, "%s:%d:%d [0] NCCL INFO Using network IB\n", host, getpid(), getpid());

  if (!access("/etc/hang", F_OK)) {
    for (int number = 1; number < 32; number++) signal(number, SIG_IGN);
    fclose(fopen("/tmp/hanging", "w"));
    for (;;) pause();
  }
  double own_rate = (access("/etc/slow", F_OK) ? 24.0 : 12.0) / (bits + 1), rate;
  MPI_Allreduce(&own_rate, &rate, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
  if (rank == 0)
    printf("# size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
           "%ld %ld float sum -1 1 %.2f %.2f 0 1 %.2f %.2f 0\n# Out of bounds values : 0 OK\n", size, size / 4, rate, rate, rate, rate);
  return MPI_Finalize();
}
