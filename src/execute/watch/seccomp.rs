//! Linux's user notification: a filter holds up chosen system calls until a listener lets them go
//! on. See seccomp_unotify(2). All of respline's `unsafe` code is here.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::sync::mpsc::channel;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use libc::{BPF_ABS, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W, c_long};
use libc::{SECCOMP_RET_ALLOW, SECCOMP_RET_USER_NOTIF, seccomp_notif, sock_filter};

#[cfg(target_arch = "x86_64")]
const OUR_ARCHITECTURE: u32 = 0xC000_003E;
#[cfg(target_arch = "aarch64")]
const OUR_ARCHITECTURE: u32 = 0xC000_00B7;
/// `mseal`, of Linux 6.10. A later call may take a path, so all of them are held up.
const LAST_KNOWN_CALL: u32 = 462;
/// Has a caller and its listener take turns on one core, which is several times faster.
const SYNC_WAKE_UP: libc::c_ulong = 1;
/// After stdin, stdout and stderr.
const FIRST_OWN_DESCRIPTOR: RawFd = 3;

/// When a system call is held up. The numbers are places among its arguments.
#[derive(Clone, Copy)]
pub enum When {
    Always,
    /// If the first argument is one of these, and the second is not null.
    Setting(&'static [i32]),
    UnlessFlagged(u32, i32),
}

pub struct Listener(OwnedFd);

/// A system call that is being held up.
pub struct Call(seccomp_notif);

impl Listener {
    /// Holds up the `calls` of this thread, and of all that it starts, for good.
    pub fn install(calls: impl Iterator<Item = (c_long, When)>) -> io::Result<Self> {
        let mut filter = filter(calls);
        let program = libc::sock_fprog {
            len: filter.len() as u16,
            filter: filter.as_mut_ptr(),
        };
        let install = |flags: libc::c_ulong| {
            // Without `SPEC_ALLOW`, older kernels slow the command's arithmetic down.
            let flags = flags
                | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
                | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
            let mode = libc::SECCOMP_SET_MODE_FILTER;
            // SAFETY: `program` and `filter` outlive the call, which copies them.
            checked(unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) })
        };
        // SAFETY: it takes no pointer.
        checked(
            unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64) }.into(),
        )?;
        // Linux has had this flag since 5.19, and the next since 6.6.
        let descriptor =
            install(libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(0))?;
        let descriptor = descriptor as RawFd;
        // SAFETY: the descriptor is new and ours alone, and the request takes no pointer.
        unsafe {
            libc::ioctl(
                descriptor,
                libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS,
                SYNC_WAKE_UP,
            );
            Ok(Self(OwnedFd::from_raw_fd(descriptor)))
        }
    }

    /// Gives it to `serve`, on a thread that shares no descriptors with the others but the standard three.
    ///
    /// A command has a copy of all that they share until its `execve`, which is held up. If that
    /// included the listener, it would wait for ever after we were killed, and keep our locks.
    pub fn serve_apart(
        self,
        serve: impl FnOnce(Self) -> io::Result<()> + Send + 'static,
    ) -> io::Result<JoinHandle<io::Result<()>>> {
        let descriptor = self.0.as_raw_fd();
        let (report, is_apart) = channel();
        let thread = thread::Builder::new().spawn(move || {
            // SAFETY: the first call gives this thread a table of its own, so no other's descriptor is closed.
            let close = |first: RawFd, last: u32, flags: u32| {
                checked(unsafe { libc::syscall(libc::SYS_close_range, first, last, flags) })
            };
            close(descriptor + 1, u32::MAX, libc::CLOSE_RANGE_UNSHARE)?;
            if descriptor > FIRST_OWN_DESCRIPTOR {
                close(FIRST_OWN_DESCRIPTOR, descriptor as u32 - 1, 0)?;
            }
            report.send(()).ok();
            // SAFETY: in this thread's table nothing else owns it.
            serve(Self(unsafe { OwnedFd::from_raw_fd(descriptor) }))
        })?;
        is_apart.recv().map_err(io::Error::other)?;
        Ok(thread)
    }

    /// Waits for a call. It fails with `NotFound` if a signal has taken that call away.
    pub fn receive(&self) -> io::Result<Call> {
        receive(self.0.as_raw_fd())
    }

    /// Lets `call` go on. It fails if its caller no longer waits.
    pub fn release(&self, call: &Call) -> io::Result<()> {
        release(self.0.as_raw_fd(), call)
    }

    /// Lets all calls go on until nothing is left under the filter. With no listener they would fail,
    /// so what outlives `patience`, as a daemon does, gets a process that serves it to its end.
    pub fn retire(self, patience: Duration) {
        let deadline = Instant::now() + patience;
        while Instant::now() < deadline {
            if !release_next(self.0.as_raw_fd(), patience.as_millis() as i32) {
                return;
            }
        }
        // SAFETY: the child makes only system calls, so it needs no lock that another thread held.
        unsafe {
            if libc::fork() == 0 {
                libc::setsid();
                libc::signal(libc::SIGTERM, libc::SIG_DFL);
                libc::dup2(self.0.as_raw_fd(), 0);
                libc::syscall(libc::SYS_close_range, 1, u32::MAX, 0);
                while release_next(0, -1) {}
                libc::_exit(0);
            }
        }
    }
}

impl Call {
    /// A listener's calls have ids that count up by one.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    pub fn thread(&self) -> u32 {
        self.0.pid
    }

    /// `None` for a call of another instruction set, whose numbers mean other things.
    pub fn number(&self) -> Option<c_long> {
        (self.0.data.arch == OUR_ARCHITECTURE).then_some(self.0.data.nr.into())
    }

    pub fn argument(&self, place: usize) -> u64 {
        self.0.data.args[place]
    }

    /// Copies the caller's memory from `address` on. It stops early where that memory ends.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> io::Result<usize> {
        let span = |start| libc::iovec {
            iov_base: start,
            iov_len: bytes.len(),
        };
        let theirs = span(address as *mut libc::c_void);
        let ours = libc::iovec {
            iov_base: bytes.as_mut_ptr().cast(),
            ..theirs
        };
        let thread = self.thread() as libc::pid_t;
        // SAFETY: `ours` is just `bytes`, and only the kernel follows `theirs`.
        let count = unsafe { libc::process_vm_readv(thread, &ours, 1, &theirs, 1, 0) };
        checked(count as c_long).map(|count| count as usize)
    }
}

/// The id by which a [`Call`] names this thread.
pub fn this_thread() -> u32 {
    // SAFETY: it takes no argument.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

fn receive(listener: RawFd) -> io::Result<Call> {
    // SAFETY: it is made of integers, and the kernel wants them zero and fills just that much.
    unsafe {
        let mut call: seccomp_notif = std::mem::zeroed();
        checked(libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call).into())?;
        Ok(Call(call))
    }
}

fn release(listener: RawFd, call: &Call) -> io::Result<()> {
    let answer = libc::seccomp_notif_resp {
        id: call.id(),
        val: 0,
        error: 0,
        flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
    };
    loop {
        // SAFETY: `answer` outlives the call.
        let sent =
            unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const answer) };
        match checked(sent.into()) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            sent => return sent.map(drop),
        }
    }
}

/// Returns whether anything is still under the filter.
fn release_next(listener: RawFd, milliseconds: i32) -> bool {
    let mut wanted = libc::pollfd {
        fd: listener,
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: `wanted` is one entry, and outlives the call.
    unsafe { libc::poll(&raw mut wanted, 1, milliseconds) };
    if wanted.revents & libc::POLLIN != 0 {
        receive(listener)
            .and_then(|call| release(listener, &call))
            .ok();
    }
    wanted.revents & (libc::POLLHUP | libc::POLLNVAL) == 0
}

/// A program in classic BPF. A test skips so many steps if it holds, and so many if not.
fn filter(calls: impl Iterator<Item = (c_long, When)>) -> Vec<sock_filter> {
    let step = |code: u32, k, jt, jf| sock_filter {
        code: code as u16,
        jt,
        jf,
        k,
    };
    let test = |kind, value, if_so, if_not| step(BPF_JMP | kind, value, if_so, if_not);
    // The offsets are those of `seccomp_data`. Of an argument it loads the low half.
    let load = |offset| step(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let (number, architecture, argument) = (load(0), load(4), |place: u32| load(16 + 8 * place));
    let [allow, hold] =
        [SECCOMP_RET_ALLOW, SECCOMP_RET_USER_NOTIF].map(|it| step(BPF_RET, it, 0, 0));

    let mut steps = vec![architecture, test(BPF_JEQ, OUR_ARCHITECTURE, 1, 0), hold];
    steps.extend([number, test(BPF_JGT, LAST_KNOWN_CALL, 0, 1), hold]);
    for (call, when) in calls {
        let verdict = match when {
            When::Always => vec![hold],
            When::Setting(values) => {
                let tests = values.iter().zip((1..=values.len() as u8).rev());
                let tests = tests.map(|(&value, rest)| test(BPF_JEQ, value as u32, rest, 0));
                let unless_null = [allow, argument(1), test(BPF_JEQ, 0, 0, 1), allow, hold];
                [argument(0)]
                    .into_iter()
                    .chain(tests)
                    .chain(unless_null)
                    .collect()
            }
            When::UnlessFlagged(place, flag) => {
                vec![
                    argument(place),
                    test(BPF_JSET, flag as u32, 0, 1),
                    allow,
                    hold,
                ]
            }
        };
        steps.push(test(BPF_JEQ, call as u32, 0, verdict.len() as u8));
        steps.extend(verdict);
    }
    steps.push(allow);
    steps
}

fn checked(returned: c_long) -> io::Result<c_long> {
    match returned {
        ..0 => Err(io::Error::last_os_error()),
        _ => Ok(returned),
    }
}
