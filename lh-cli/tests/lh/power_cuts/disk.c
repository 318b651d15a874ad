// Preloaded into `lh`. The folder $DISK gets what a disk would hold of the ledger's files: each as
// it was at its latest sync. Just before sync number $CUT_AT, the process dies.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int fd) {
  static int syncs;
  char link[64], path[4096] = {0}, draft[4096], copy[4096], bytes[4096];
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  if (readlink(link, path, sizeof path - 1) < 0) abort();
  const char *name = strrchr(path, '/');
  if (name && (!strcmp(name, "/runs.db") || !strcmp(name, "/runs.db-wal"))) {
    if (++syncs == atoi(getenv("CUT_AT"))) kill(getpid(), SIGKILL);
    snprintf(copy, sizeof copy, "%s%s", getenv("DISK"), name);
    // The process may exit meanwhile.
    snprintf(draft, sizeof draft, "%s/draft", getenv("DISK"));
    int to = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    // Through SQLite's own descriptor, since closing another would drop its locks.
    ssize_t count;
    for (off_t at = 0; (count = pread(fd, bytes, sizeof bytes, at)) > 0; at += count) {
      if (write(to, bytes, count) != count) abort();
    }
    close(to);
    if (rename(draft, copy)) abort();
  }
  return syscall(SYS_fsync, fd);
}

int fdatasync(int fd) { return fsync(fd); }
