/* worker NAME [session] [clear] [stubborn]
 *
 * Returns once a double-forked process holds a lock on the file NAME and is writing to it. That
 * process can start its own session, clear its variables and ignore SIGTERM. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static int has(char **words, const char *word) {
    while (*words && strcmp(*words, word) != 0) words++;
    return *words != NULL;
}

int main(int count, char **words) {
    char byte, *no_variables[] = {NULL};
    int ready[2], file;
    if (count < 2) return 2;
    if (has(words + 2, "stubborn")) signal(SIGTERM, SIG_IGN);
    if (has(words + 2, "clear")) {
        char *again[] = {words[0], words[1], has(words + 2, "session") ? "session" : NULL, NULL};
        return execve(words[0], again, no_variables);
    }
    if (pipe(ready) != 0) return 2;
    if (fork() != 0) {
        close(ready[1]);
        return read(ready[0], &byte, 1) != 1;
    }
    if (has(words + 2, "session")) setsid();
    if (fork() != 0) return 0;
    file = open(words[1], O_WRONLY | O_CREAT | O_APPEND, 0644);
    if (flock(file, LOCK_EX) != 0 || write(ready[1], "x", 1) != 1) return 1;
    /* It ends with the test's folder, so that a failing test leaves nothing running. */
    while (access(words[1], F_OK) == 0 && write(file, "x", 1) == 1) usleep(20000);
    return 0;
}
