/* PID 1 of a sandbox: starts the language's launcher, takes one job, reports its output and its end, and exits.
 *
 *   ctxbox-supervise IDLE_SECONDS TIME_ZONE [MOUNT_PATH INODE[:DEVICE]]...
 *
 * Both directions carry frames: a kind byte, a 32-bit big-endian length, the payload. sandbox/wire.py is the other end.
 *   in:  'F' name NUL content (a file for JOB_DIR)   'P' prepare   'G' go, with the seconds allowed
 *        'L' names of libraries, passed on descriptor 3 to a launcher that can import them ahead
 *   out: 'R' ready   'N' refusal   'A' accepted   'O' stdout   'E' stderr   'X' "exit|signal NUMBER OOM_KILLS"
 *        'P' lines on the requests that the proxy failed   'W' a stand-in that the script reached (watch.h)
 *        'H' a piece of what git has found out about hidden files in history (guard_git.py); an empty one ends it
 * Nothing runs before 'G', so a job that was never accepted can safely go to another container.
 * The launcher waits for a line on descriptor 3. When this process ends, the kernel ends all the others.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define JOB_DIR "/tmp/.ctxbox"
#define LAUNCHER "/opt/ctxbox/launch"
#define DECODER "/usr/local/bin/ctxbox-decode-input"
#define RELAY "/usr/local/bin/ctxbox-relay"
#define AUTHORITIES "/etc/ssl/certs/ca-certificates.crt"
#define PROXY_SOCKET "/ctxbox/proxy.sock"
#define PROXY_PORT "61080" /* above the ports that the kernel hands out, and unlike those that scripts choose */
#define STREAMS 3
#define HEADER 5
#define CHUNK 65536
#define SURVEY_CHUNKS 64
#define GRACE_MS 50     /* for the last output of a filter such as `> >(sort)` */
#define LINGER_SECONDS 5 /* tearing down at once would compete with the reply for the CPU */

static char frame[HEADER + CHUNK];
static char *const payload = frame + HEADER;
static int out[2], err[2], go[2];

static void expire(int number) { _exit(128 + number); }

static void write_all(int fd, const char *data, size_t size) {
    for (ssize_t done; size; data += done, size -= done)
        if ((done = write(fd, data, size)) <= 0) _exit(1);
}

static void read_all(char *data, size_t size) {
    for (ssize_t done; size; data += done, size -= done)
        if ((done = read(0, data, size)) <= 0) _exit(0); /* the server has gone */
}

static void send_frame(char kind, size_t size) {
    uint32_t length = htonl(size);
    frame[0] = kind;
    memcpy(frame + 1, &length, 4);
    write_all(1, frame, HEADER + size);
}

#include "watch.h"

static void linger(void) {
    alarm(LINGER_SECONDS);
    for (;;) read_all(payload, CHUNK);
}

static void check_mount(const char *path, const char *identity) {
    struct stat status;
    unsigned long long inode = 0, device = 0;
    sscanf(identity, "%llu:%llu", &inode, &device);
    const char *problem = NULL;
    if (stat(path, &status) || (inode && status.st_ino != inode) || (device && status.st_dev != device))
        problem = "different";
    else if (access(path, R_OK | X_OK)) problem = "unreadable";
    if (!problem) return;
    send_frame('N', snprintf(payload, CHUNK, "%s %.4096s", problem, path));
    linger();
}

static pid_t spawn(const char *program) {
    pid_t child = fork();
    if (child < 0) _exit(1);
    if (child) return child;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), 0);
    dup2(out[1], 1);
    dup2(err[1], 2);
    dup2(go[0], 3);
    prctl(PR_SET_DUMPABLE, 1); /* or /proc/self belongs to root */
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score >= 0 && write(score, "1000", 4) < 0) close(score); /* out of memory, the kernel picks the script */
    setsid();
    execl(program, program, NULL);
    perror(program);
    _exit(127);
}

/* If the proxy's socket is mounted, makes it every HTTP client's proxy. Returns the relay's output, or -1. */
static int open_network(void) {
    int notes[2], status;
    if (access(PROXY_SOCKET, F_OK)) return -1;
    if (pipe2(notes, O_CLOEXEC)) _exit(1);
    pid_t child = fork();
    if (!child) {
        dup2(notes[1], 1);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), 0); /* the script could reach the server's stream through it */
        execl(RELAY, RELAY, "sandbox", PROXY_PORT, PROXY_SOCKET, NULL);
        perror(RELAY);
        _exit(127);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0 || status) _exit(1);
    close(notes[1]);
    const char *names[] = {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"};
    for (int i = 0; i < 4; i++) setenv(names[i], "http://127.0.0.1:" PROXY_PORT, 1);
    setenv("no_proxy", "localhost,127.0.0.1", 1);
    setenv("NO_PROXY", "localhost,127.0.0.1", 1);
    setenv("NODE_EXTRA_CA_CERTS", AUTHORITIES, 0); /* Bun and Python's requests have roots of their own */
    setenv("REQUESTS_CA_BUNDLE", AUTHORITIES, 0);
    return notes[0];
}

static void receive_file(size_t size) {
    char path[128] = JOB_DIR "/";
    size_t end = strlen(path);
    do {
        if (!size-- || end == sizeof path) _exit(1);
        read_all(path + end, 1);
    } while (path[end++]);
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    for (size_t part; size; size -= part) {
        read_all(payload, part = size < CHUNK ? size : CHUNK);
        write_all(file, payload, part);
    }
    close(file);
}

/* Handles one frame from the server; true if it says go. */
static int receive(void) {
    uint32_t size;
    read_all(frame, HEADER);
    memcpy(&size, frame + 1, 4);
    size = ntohl(size);
    if (frame[0] == 'F') return receive_file(size), 0;
    if (frame[0] == 'P') return send_frame('A', 0), 0;
    if (frame[0] == 'L' && size <= 128) return read_all(payload, size), write_all(go[1], payload, size), 0;
    if (frame[0] != 'G' || size > 16) _exit(1);
    read_all(payload, size);
    payload[size] = 0;
    alarm(atoi(payload));
    start_watching();
    return 1;
}

static void relay(struct pollfd *streams) {
    for (int i = 0; i < STREAMS; i++) {
        if (!streams[i].revents) continue;
        ssize_t size = read(streams[i].fd, payload, CHUNK);
        if (size > 0) send_frame("OEP"[i], size);
        else streams[i].fd = -1;
    }
}

static long now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void drain(struct pollfd *streams) {
    close(out[1]);
    close(err[1]);
    for (long end = now_ms() + GRACE_MS, left; (streams[0].fd >= 0 || streams[1].fd >= 0) && (left = end - now_ms()) > 0;)
        if (poll(streams, STREAMS, left) > 0) relay(streams);
    kill(-1, SIGKILL);
    while (poll(streams, STREAMS, 0) > 0) relay(streams);
}

static int oom_kills(void) {
    FILE *file = fopen("/sys/fs/cgroup/memory.events", "r");
    if (!file) file = fopen("/sys/fs/cgroup/memory/memory.oom_control", "r");
    char name[64];
    int count;
    while (file && fscanf(file, "%63s %d", name, &count) == 2)
        if (!strcmp(name, "oom_kill")) return count;
    return 0;
}

static void report_surveys(void) {
    if (rename(JOB_DIR "/git-surveys.new", JOB_DIR "/git-surveys.sent")) return;
    int file = open(JOB_DIR "/git-surveys.sent", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t size;
    for (int i = 0; i < SURVEY_CHUNKS && (size = read(file, payload, CHUNK)) > 0; i++) send_frame('H', size);
    send_frame('H', 0);
    close(file);
}

static void finish(struct pollfd *streams, int status) {
    drain(streams);
    report_openings();
    report_traps();
    int signalled = WIFSIGNALED(status), kills = status ? oom_kills() : 0;
    int number = signalled ? WTERMSIG(status) : WEXITSTATUS(status);
    send_frame('X', sprintf(payload, "%s %d %d", signalled ? "signal" : "exit", number, kills));
    linger();
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    prctl(PR_SET_DUMPABLE, 0); /* the script shares our user, but must not trace us or open our descriptors */
    signal(SIGALRM, expire);
    signal(SIGTERM, expire);
    alarm(atoi(argv[1]));
    if (argv[2][0]) setenv("TZ", argv[2], 1);
    for (int i = 3; i + 1 < argc; i += 2) check_mount(argv[i], argv[i + 1]);

    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    int endings = signalfd(-1, &children, SFD_CLOEXEC); /* takes descriptor 3, so that no pipe does */
    if (mkdir(JOB_DIR, 0700) || chdir(JOB_DIR) || pipe2(out, O_CLOEXEC) || pipe2(err, O_CLOEXEC) || pipe2(go, O_CLOEXEC))
        return perror(JOB_DIR), 1;
    int notes = open_network();
    pid_t launcher = spawn(LAUNCHER), decoder = 0;
    send_frame('R', 0);

    struct pollfd watched[] = {
        {out[0], POLLIN, 0}, {err[0], POLLIN, 0}, {notes, POLLIN, 0}, {endings, POLLIN, 0}, {0, POLLIN, 0}, {-1, POLLIN, 0},
    };
    for (;;) {
        watched[STREAMS + 2].fd = openings;
        int ready = poll(watched, STREAMS + 3, traps < 0 ? -1 : TRAP_CHECK_MS);
        if (ready < 0) continue;
        if (!ready) report_traps(); /* a run that times out never reaches `finish` */
        if (watched[STREAMS + 2].revents) report_openings();
        relay(watched);
        if (watched[STREAMS].revents && read(endings, payload, sizeof(struct signalfd_siginfo)) > 0) {
            int status;
            report_surveys();
            for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
                if (ended == launcher || (ended == decoder && status)) finish(watched, status);
                if (ended == decoder) decoder = 0, write_all(go[1], "\n", 1);
            }
        }
        if (watched[STREAMS + 1].revents && receive()) {
            if (access(JOB_DIR "/input.path", F_OK)) write_all(go[1], "\n", 1);
            else decoder = spawn(DECODER);
        }
    }
}
