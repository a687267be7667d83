// Prints a file, in ways that no preloaded library would see: `reader HOW FILE [SOCKET]`.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static void pass_on(int file) {
  char bytes[4096];
  ssize_t count;
  if (file < 0) puts("none");
  while ((count = read(file, bytes, sizeof bytes)) > 0) fwrite(bytes, 1, count, stdout);
}

static void *print(void *path) {
  pass_on(open(path, O_RDONLY));
  return NULL;
}

static void ignore(int signal) { (void)signal; }

int main(int count, char **words) {
  char *how = words[1], *path = words[2];
  if (!strcmp(how, "thread")) {
    pthread_t thread;
    pthread_create(&thread, NULL, print, path);
    pthread_join(thread, NULL);
  } else if (!strcmp(how, "child")) {
    if (fork() == 0) print(path);
    else wait(NULL);
  } else if (!strcmp(how, "from-folder")) {
    char *slash = strrchr(path, '/');
    *slash = 0;
    int folder = open(path, O_PATH);
    if (chdir("/")) return 1;
    pass_on(openat(folder, slash + 1, O_RDONLY));
  } else if (!strcmp(how, "server") && count == 4) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path, words[3], sizeof address.sun_path - 1);
    int server = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(server, (struct sockaddr *)&address, sizeof address)) return 1;
    dprintf(server, "%s\n", path);
    pass_on(server);
  } else if (!strcmp(how, "under-a-timer")) {
    // Without SA_RESTART, as Python installs its handlers.
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    int failures = 0;
    struct stat found;
    for (int round = 0; round < 20000; round++) failures += stat(path, &found) != 0;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%d failures\n", failures);
  } else {
    print(path);
  }
}
