# The seccomp filter. The first rule that matches decides, and a call that none matches is allowed.
#
#   calls:  names; those that this architecture lacks are skipped
#   args:   [index, mask, value] for each argument whose low 32 bits, masked, must equal a value
#   if:     the rule is left out unless the jail has all these traits (`Plan::has`, and `tracer`)
#   do:     allow, ask (the listener), or the error to return
#
# A call of another architecture kills the process. One that is newer than this list gets ENOSYS.

newest: fchmodat2
known-newer: [map_shadow_stack, futex_wake, futex_wait, futex_requeue, mseal]

rules:
  # Other processes' memory and descriptors. The broker refuses `ptrace`, and reports it.
  - { calls: [ptrace], if: [listener], do: ask }
  - calls: [ptrace, process_vm_readv, process_vm_writev, process_madvise, pidfd_getfd, kcmp]
    do: EPERM
  # A new namespace would give capabilities, and with them mounts that no rule was made for.
  - calls: [setns, mount, umount2, pivot_root, chroot, open_tree, move_mount, fsopen, fsconfig,
            fsmount, fspick, mount_setattr]
    do: EPERM
  - { calls: [clone, unshare], args: [[0, 0x7e020000, 0]], do: allow }
  - { calls: [clone, unshare], do: EPERM }
  # Were the broker to die, a listener of the command's own would answer in its place.
  - { calls: [seccomp], args: [[1, 0x8, 0x8]], do: EPERM }
  # No filter can see the arguments of these. Callers fall back when told that they do not exist.
  - { calls: [clone3, io_uring_setup, io_uring_enter, io_uring_register], do: ENOSYS }
  # The kernel itself, the user's key rings, and ways to open a file without its path.
  - calls: [init_module, finit_module, delete_module, kexec_load, kexec_file_load, bpf,
            perf_event_open, userfaultfd, syslog, acct, reboot, swapon, swapoff, iopl, ioperm,
            quotactl, quotactl_fd, add_key, request_key, keyctl, open_by_handle_at, fanotify_init,
            uselib, vhangup]
    do: EPERM
  # TIOCSTI and TIOCLINUX type into the user's terminal, and TIOCSETD loads a line discipline.
  - { calls: [ioctl], args: [[1, 0xffffffff, 0x5412]], do: EPERM }
  - { calls: [ioctl], args: [[1, 0xffffffff, 0x541c]], do: EPERM }
  - { calls: [ioctl], args: [[1, 0xffffffff, 0x5423]], do: EPERM }
  # READ_IMPLIES_EXEC would make every mapping executable. All ones only asks.
  - { calls: [personality], args: [[0, 0xffffffff, 0xffffffff]], do: allow }
  - { calls: [personality], args: [[0, 0x400000, 0x400000]], do: EPERM }
  # A memfd is a program with no path for Landlock to judge.
  - { calls: [memfd_create], if: [no-written-code], do: ENOSYS }

  # A file's flags and verity seal can be set through a descriptor that is open only for reading.
  - { calls: [ioctl], args: [[1, 0xffff, 0x6602]], do: EPERM }
  - { calls: [ioctl], args: [[1, 0xffff, 0x5820]], do: EPERM }
  - { calls: [ioctl], args: [[1, 0xffff, 0x6685]], do: EPERM }
  # Btrfs and bcachefs make and remove folders by ioctl, unseen by Landlock. Cloning a file's data
  # has a number of Btrfs's, and needs a descriptor that is open for writing.
  - { calls: [ioctl], args: [[1, 0xfffb, 0x9409]], do: allow }
  - { calls: [ioctl], args: [[1, 0xff00, 0x9400]], do: EPERM }
  - { calls: [ioctl], args: [[1, 0xff00, 0xbc00]], do: EPERM }
  # Access mode 3 opens any file or device for ioctl alone, for which Landlock asks no right.
  - { calls: [open], args: [[1, 0x200003, 3]], do: EPERM }
  - { calls: [openat], args: [[2, 0x200003, 3]], do: EPERM }

  # With no namespaces, System V objects and message queues would be the host's.
  - calls: [shmget, shmat, shmctl, semget, semop, semtimedop, semctl, msgget, msgsnd, msgrcv, msgctl,
            mq_open, mq_unlink]
    if: [no-namespaces]
    do: ENOSYS
  # TCP Fast Open connects without `connect`.
  - { calls: [sendto, sendmmsg], args: [[3, 0x20000000, 0x20000000]], if: [no-namespaces], do: EOPNOTSUPP }
  - { calls: [sendmsg], args: [[2, 0x20000000, 0x20000000]], if: [no-namespaces], do: EOPNOTSUPP }
  # A source route would take a connection to loopback elsewhere first: IP_OPTIONS, and IPv6's
  # routing header in its three forms.
  - { calls: [setsockopt], args: [[1, 0xffffffff, 0], [2, 0xffffffff, 4]], if: [no-namespaces], do: EPERM }
  - { calls: [setsockopt], args: [[1, 0xffffffff, 41], [2, 0xffffffff, 5]], if: [no-namespaces], do: EPERM }
  - { calls: [setsockopt], args: [[1, 0xffffffff, 41], [2, 0xffffffff, 6]], if: [no-namespaces], do: EPERM }
  - { calls: [setsockopt], args: [[1, 0xffffffff, 41], [2, 0xffffffff, 57]], if: [no-namespaces], do: EPERM }
  # These set another process's limits, such as the broker's. For itself a process passes 0.
  - { calls: [prlimit64], args: [[0, 0xffffffff, 0]], do: allow }
  - { calls: [prlimit64], do: EPERM }
  # `kill 0` would reach the caller's own process group, even across a namespace.
  - { calls: [kill], args: [[0, 0xffffffff, 0]], if: [no-signal-guard, listener], do: ask }
  - { calls: [kill], args: [[0, 0xffffffff, 0]], if: [no-signal-guard], do: EPERM }

  # The broker. An O_PATH open gives no access, and an anonymous mapping has no file.
  - { calls: [open], args: [[1, 0x200000, 0x200000]], do: allow }
  - { calls: [openat], args: [[2, 0x200000, 0x200000]], do: allow }
  - { calls: [mmap], args: [[2, 0x4, 0x4], [3, 0x20, 0]], if: [listener], do: ask }
  # Sanitizers reserve their memory so. The broker only reports what is past the limit.
  - { calls: [mmap], args: [[2, 0x6, 0x2], [3, 0x4030, 0x4030]], if: [listener], do: ask }
  # One call can fill a disk. The broker refuses what would take it under its floor.
  - { calls: [fallocate], if: [listener], do: ask }
  - calls: [openat, open, creat, openat2, execve, execveat, mkdir, mkdirat, mknod, mknodat, symlink,
            symlinkat, link, linkat, rename, renameat, renameat2, unlink, unlinkat, rmdir,
            truncate, chmod, fchmod, fchmodat, fchmodat2, setxattr, lsetxattr, fsetxattr, removexattr,
            lremovexattr, fremovexattr, chown, lchown, fchown, fchownat, utime, utimes,
            futimesat, utimensat, connect, bind]
    if: [listener]
    do: ask
  # A path that the jail does not hold looks missing, and the broker notes that for the report. With
  # no tracer, a signal could make these fail with EINTR. Walks of whole trees are left alone: they
  # look up from an open folder, or as git does, with `lstat` or AT_SYMLINK_NOFOLLOW.
  - { calls: [stat, access, chdir], if: [tracer, namespaces], do: ask }
  - { calls: [statx, faccessat, faccessat2], args: [[0, 0xffffffff, 0xffffff9c]], if: [tracer, namespaces], do: ask }
  - { calls: [newfstatat], args: [[0, 0xffffffff, 0xffffff9c], [3, 0x100, 0]], if: [tracer, namespaces], do: ask }
  - { calls: [listen], if: [no-namespaces], do: ask }
  # The broker cannot read the memory of a process that has made itself undumpable.
  - { calls: [prctl], args: [[0, 0xffffffff, 4]], if: [listener], do: nothing }

  # A Unix datagram can go to any socket of the host without a `connect`.
  - { calls: [socket], args: [[0, 0xffffffff, 1], [1, 0xf, 2]], if: [listener, no-socket-guard], do: EPERM }
  - { calls: [socketpair], args: [[0, 0xffffffff, 1], [1, 0xf, 2]], if: [listener, no-socket-guard], do: ask }
  # Where the broker cannot take a stream socket from its maker, it makes it.
  - { calls: [socket], args: [[0, 0xffffffff, 1], [1, 0xf, 1]], if: [listener, no-lending], do: ask }
  - { calls: [socket], args: [[0, 0xfffffff7, 2], [1, 0xf, 1]], if: [listener, no-lending], do: ask }
  # Sockets: routing netlink (to list interfaces), Unix, TCP and UDP. Nothing raw, and no vsock.
  - { calls: [socket], args: [[0, 0xffffffff, 16], [2, 0xffffffff, 0]], do: allow }
  - { calls: [socket, socketpair], args: [[1, 0xf, 3]], do: EPERM }
  - { calls: [socket, socketpair], args: [[0, 0xffffffff, 1]], do: allow }
  # The mask takes AF_INET and AF_INET6 together.
  - { calls: [socket], args: [[0, 0xfffffff7, 2], [1, 0xf, 1], [2, 0xffffffff, 0]], do: allow }
  - { calls: [socket], args: [[0, 0xfffffff7, 2], [1, 0xf, 1], [2, 0xffffffff, 6]], do: allow }
  - { calls: [socket], args: [[0, 0xfffffff7, 2], [1, 0xf, 2], [2, 0xffffffff, 0]], if: [namespaces], do: allow }
  - { calls: [socket], args: [[0, 0xfffffff7, 2], [1, 0xf, 2], [2, 0xffffffff, 17]], if: [namespaces], do: allow }
  - { calls: [socket], args: [[0, 0xfffffff7, 2]], do: EPERM }
  - { calls: [socket, socketpair], do: EAFNOSUPPORT }
