// Makes the system calls that its input names, and prints how each ended.
//
// A line of stdin is a script, run in a process of its own: steps, with ` ; ` between them. The
// first step that fails ends the script, unless its name starts with `-`. After each script comes
// `=> STATUS`. An argument may start with a `$VARIABLE`. What a step opens becomes descriptor 9, and
// for the calls that take a folder, `9:name` is relative to it.
//
// `probe hold-listener COMMAND...` runs a command that can get no seccomp listener.

#define _GNU_SOURCE
#include "probe.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>

enum { MOST_WORDS = 8, LEAST_TRIES = 500, LEAST_CHANGES = 40 };

// The argument `@`, which `flip` keeps changing.
static struct sockaddr_un flipped = {.sun_family = AF_UNIX};
static atomic_uint changes;
static const char *swapped[2];

struct sockaddr_un *shared_address(const char *path) {
    return path == flipped.sun_path ? &flipped : NULL;
}

static void *flip(void *unused) {
    for (volatile char *first = flipped.sun_path;; changes++) {
        *first = *first == '.' ? 'x' : '.';
        // With one CPU to share, each call of the other thread would wait out a whole time slice.
        sched_yield();
    }
    return unused;
}

static void *swap(void *unused) {
    for (;; changes++) {
        rename(swapped[0], "spare");
        rename(swapped[1], swapped[0]);
        rename("spare", swapped[1]);
    }
    return unused;
}

static long in_background(void *(*work)(void *)) {
    pthread_t thread;
    errno = pthread_create(&thread, NULL, work, NULL);
    return errno ? -1 : 0;
}

static volatile unsigned alarms;

// Half the pauses are 30 microseconds, a quarter twice that, and so on. So however slow the machine
// is, some calls are hit and all can end.
static void ring(int unused) {
    long pause = 30L << __builtin_ctz(++alarms | 1U << 15);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = (int)pause}, NULL);
    (void)unused;
}

// Signals from now on, to a handler that lacks SA_RESTART.
static long storm(void) {
#ifdef __linux__
    // A write to a full pipe would be interrupted outside a jail too.
    fcntl(STDOUT_FILENO, F_SETPIPE_SZ, 1 << 20);
#endif
    return sigaction(SIGALRM, &(struct sigaction){.sa_handler = ring}, NULL) | raise(SIGALRM);
}

static long step(char **w);

// Repeats a step until the thread in the background has had many turns in between.
static long repeat(char **w) {
    for (unsigned tries = 0, seen = 0; tries < LEAST_TRIES || seen < LEAST_CHANGES; tries++) {
        unsigned before = changes;
        step(w);
        seen += changes != before;
    }
    return 0;
}

static long await(const char *name) {
    printf("waiting for %s.\n", name);
    while (access(name, F_OK) != 0) {
        usleep(5000);
    }
    return 0;
}

static long step(char **w) {
    STEP("flip", (strncpy(flipped.sun_path, w[1], 64), in_background(flip)));
    STEP("swap", (swapped[0] = w[1], swapped[1] = w[2], in_background(swap)));
    STEP("repeat", repeat(w + 1));
    STEP("storm", storm());
    STEP("stormed", alarms > 3 ? 0 : (errno = EAGAIN, -1));
    STEP("await", await(w[1]));
    long result = file_step(w);
    result = result == UNKNOWN ? system_step(w) : result;
    if (result == UNKNOWN) {
        fprintf(stderr, "probe: no step is called %s\n", w[0]);
        _exit(BAD_SCRIPT);
    }
    return result;
}

static char *expand(char *word) {
    if (word[0] != '$') {
        return strcmp(word, "@") == 0 ? flipped.sun_path : word;
    }
    size_t length = strcspn(word, "/");
    char *value = getenv(strndup(word + 1, length - 1)), *whole;
    if (!value || asprintf(&whole, "%s%s", value, word + length) < 0) {
        fprintf(stderr, "probe: no value for %s\n", word);
        _exit(BAD_SCRIPT);
    }
    return whole;
}

static int play(char *script) {
    for (char *text; (text = strsep(&script, ";"));) {
        char *w[MOST_WORDS + 1] = {0}, *shown = strdup(text + strspn(text, " "));
        char *word = strtok(text, " ");
        for (size_t at = 0; word && at < MOST_WORDS; word = strtok(NULL, " ")) {
            w[at++] = expand(word);
        }
        if (!w[0]) {
            continue;
        }
        int optional = w[0][0] == '-';
        w[0] += optional;
        int error = step(w) < 0 ? errno : 0;
        printf("%s: %s\n", shown, error ? strerror(error) : "ok");
        if (error && !optional) {
            return 1;
        }
    }
    return 0;
}

int status_of(pid_t child) {
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0) {
        return BAD_SCRIPT;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int count, char **arguments) {
    if (count > 2 && strcmp(arguments[1], "hold-listener") == 0) {
        return hold_listener(arguments + 2);
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        line[strcspn(line, "\n")] = 0;
        pid_t child = fork();
        if (child == 0) {
            // A program that the script starts must not read the scripts that follow.
            close(STDIN_FILENO);
            _exit(open("/dev/null", O_RDONLY) < 0 ? BAD_SCRIPT : play(line));
        }
        printf("=> %d\n", status_of(child));
    }
    return 0;
}
