//! The system calls that are watched, and what each tells.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use libc::c_long;

use self::Meaning::{Connect, Detach, Handle, Hide, List, Open, OpenHow, Paths, Socket, Timer};
use self::Name::{At, Plain};
use super::seccomp::{Call, When};
use super::trail::Access::{self, Change, Look, Move, Run, Update, Write};
use crate::store::Unseen;

/// Where a call has a path, by its place among the arguments.
#[derive(Clone, Copy)]
enum Name {
    Plain(usize),
    /// The argument before it is the folder that the path starts from.
    At(usize),
}

#[derive(Clone, Copy)]
enum Meaning {
    Paths(&'static [(Name, Access)]),
    /// Its flags follow the path.
    Open(Name),
    /// Its flags are the first field of a struct.
    OpenHow,
    List,
    Socket,
    Connect,
    /// It sets what a signal does.
    Handle,
    Timer,
    Detach,
    /// After it, files can be reached that no call names, or paths mean other files.
    Hide,
}

pub enum Event {
    Path(PathBuf, Access),
    Unseen(Unseen),
    /// This signal, from a child or a timer, will end a waiting call with `EINTR` and not restart it.
    Interruptible(i32),
    Timer,
    Detach,
}

const LOOK: Meaning = Paths(&[(Plain(0), Look)]);
const LOOK_AT: Meaning = Paths(&[(At(1), Look)]);
#[cfg(target_arch = "x86_64")]
const CHANGE: Meaning = Paths(&[(Plain(0), Change)]);
const CHANGE_AT: Meaning = Paths(&[(At(1), Change)]);
const RENAME_AT: Meaning = Paths(&[(At(1), Move), (At(3), Move)]);
const SYS_RENAMEAT: c_long = if cfg!(target_arch = "x86_64") {
    264
} else {
    38
};
const SYS_FCHMODAT2: c_long = 452;

/// The most frequent come first.
const CALLS: &[(c_long, Meaning)] = &[
    (libc::SYS_openat, Open(At(1))),
    (libc::SYS_newfstatat, LOOK_AT),
    (libc::SYS_statx, LOOK_AT),
    (libc::SYS_rt_sigaction, Handle),
    (libc::SYS_getdents64, List),
    (libc::SYS_faccessat, LOOK_AT),
    (libc::SYS_faccessat2, LOOK_AT),
    (libc::SYS_readlinkat, LOOK_AT),
    (libc::SYS_execve, Paths(&[(Plain(0), Run)])),
    (libc::SYS_execveat, Paths(&[(At(1), Run)])),
    (libc::SYS_openat2, OpenHow),
    (libc::SYS_chdir, LOOK),
    (libc::SYS_statfs, LOOK),
    (libc::SYS_getxattr, LOOK),
    (libc::SYS_lgetxattr, LOOK),
    (libc::SYS_listxattr, LOOK),
    (libc::SYS_llistxattr, LOOK),
    (libc::SYS_fchmodat, LOOK_AT),
    (SYS_FCHMODAT2, LOOK_AT),
    (libc::SYS_fchownat, LOOK_AT),
    (libc::SYS_utimensat, LOOK_AT),
    (libc::SYS_inotify_add_watch, Paths(&[(Plain(1), Look)])),
    (libc::SYS_truncate, Paths(&[(Plain(0), Update)])),
    (libc::SYS_mkdirat, CHANGE_AT),
    (libc::SYS_mknodat, CHANGE_AT),
    (libc::SYS_unlinkat, Paths(&[(At(1), Move)])),
    (libc::SYS_symlinkat, Paths(&[(At(2), Change)])),
    (libc::SYS_linkat, Paths(&[(At(1), Look), (At(3), Change)])),
    (SYS_RENAMEAT, RENAME_AT),
    (libc::SYS_renameat2, RENAME_AT),
    (libc::SYS_socket, Socket),
    (libc::SYS_connect, Connect),
    (libc::SYS_setitimer, Timer),
    (libc::SYS_timer_create, Timer),
    (libc::SYS_setsid, Detach),
    (libc::SYS_setpgid, Detach),
    (libc::SYS_io_uring_setup, Hide),
    (libc::SYS_open_by_handle_at, Hide),
    (libc::SYS_mount, Hide),
    (libc::SYS_move_mount, Hide),
    (libc::SYS_chroot, Hide),
    (libc::SYS_pivot_root, Hide),
    (libc::SYS_setns, Hide),
];

#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(c_long, Meaning)] = &[
    (libc::SYS_open, Open(Plain(0))),
    (libc::SYS_creat, Paths(&[(Plain(0), Write)])),
    (libc::SYS_stat, LOOK),
    (libc::SYS_lstat, LOOK),
    (libc::SYS_access, LOOK),
    (libc::SYS_readlink, LOOK),
    (libc::SYS_getdents, List),
    (libc::SYS_chmod, LOOK),
    (libc::SYS_chown, LOOK),
    (libc::SYS_lchown, LOOK),
    (libc::SYS_utime, LOOK),
    (libc::SYS_utimes, LOOK),
    (libc::SYS_mkdir, CHANGE),
    (libc::SYS_mknod, CHANGE),
    (libc::SYS_unlink, CHANGE),
    (libc::SYS_rmdir, Paths(&[(Plain(0), Move)])),
    (libc::SYS_symlink, Paths(&[(Plain(1), Change)])),
    (
        libc::SYS_link,
        Paths(&[(Plain(0), Look), (Plain(1), Change)]),
    ),
    (
        libc::SYS_rename,
        Paths(&[(Plain(0), Move), (Plain(1), Move)]),
    ),
    (libc::SYS_alarm, Timer),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(c_long, Meaning)] = &[];

/// The system's own services, which look up names and take logs, and read no file for a caller.
const SERVICES: [&str; 6] = [
    "/run/nscd/",
    "/run/systemd/",
    "/run/nvidia-persistenced/",
    "/lib/sss/",
    "/dev/log",
    "/tmp/nvidia-mps/",
];

pub fn watched() -> impl Iterator<Item = (c_long, When)> {
    let when = |number| match number {
        // With this flag it asks about a file that is already open.
        libc::SYS_newfstatat => When::UnlessFlagged(3, libc::AT_EMPTY_PATH),
        libc::SYS_statx => When::UnlessFlagged(2, libc::AT_EMPTY_PATH),
        libc::SYS_rt_sigaction => {
            When::Setting(&[libc::SIGCHLD, libc::SIGALRM, libc::SIGVTALRM, libc::SIGPROF])
        }
        _ => When::Always,
    };
    let all = CALLS.iter().chain(OLDER_CALLS);
    all.map(move |&(number, _)| (number, when(number)))
}

pub fn events(call: &Call) -> Vec<Event> {
    let mut all = CALLS.iter().chain(OLDER_CALLS);
    let known = all.find(|(number, _)| call.number() == Some(*number));
    match decode(call, known.map_or(Hide, |&(_, meaning)| meaning)) {
        Ok(events) => events,
        // The call is bound to fail too, or its caller has been killed.
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        Err(error) if matches!(error.raw_os_error(), Some(libc::EFAULT | libc::ESRCH)) => {
            Vec::new()
        }
        Err(_) => vec![Event::Unseen(Unseen::Hidden)],
    }
}

fn decode(call: &Call, meaning: Meaning) -> io::Result<Vec<Event>> {
    let event = |name, access| Ok(Event::Path(path(call, name)?, access));
    let event = match meaning {
        Paths(paths) => return paths.iter().map(|&(name, how)| event(name, how)).collect(),
        Open(name @ (Plain(place) | At(place))) => {
            Some(event(name, opening(call.argument(place + 1)))?)
        }
        OpenHow => {
            let [flags] = words(call, call.argument(2))?;
            Some(event(At(1), opening(flags))?)
        }
        List => Some(Event::Path(open_file(call, 0)?, Access::List)),
        Socket => {
            const KIND: i32 = 0xf;
            let (family, kind) = (call.argument(0) as i32, call.argument(1) as i32 & KIND);
            // Any other socket can send without `connect`.
            let is_seen =
                kind == libc::SOCK_STREAM || [libc::AF_UNIX, libc::AF_NETLINK].contains(&family);
            (!is_seen).then_some(Event::Unseen(Unseen::Server))
        }
        Connect => connection(call)?,
        Handle => {
            let [handler, flags] = words(call, call.argument(1))?;
            let is_caught = handler > libc::SIG_IGN as u64;
            let restarts = flags & libc::SA_RESTART as u64 != 0;
            (is_caught && !restarts).then_some(Event::Interruptible(call.argument(0) as i32))
        }
        Detach => Some(Event::Detach),
        Timer => Some(Event::Timer),
        Hide => Some(Event::Unseen(Unseen::Hidden)),
    };
    Ok(Vec::from_iter(event))
}

fn opening(flags: u64) -> Access {
    let has = |flag| flags as i32 & flag == flag;
    if has(libc::O_TMPFILE) {
        Look
    } else if has(libc::O_WRONLY) || has(libc::O_TRUNC) {
        Write
    } else if has(libc::O_RDWR) || has(libc::O_CREAT) {
        Update
    } else {
        Look
    }
}

fn connection(call: &Call) -> io::Result<Option<Event>> {
    let mut address = vec![0; size_of::<libc::sockaddr_un>().min(call.argument(2) as usize)];
    call.read(call.argument(1), &mut address)?;
    let Some((&family, name)) = address.split_first_chunk() else {
        return Ok(None);
    };
    let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
    let text = String::from_utf8_lossy(name);
    let is_service = |start: &&str| text.trim_start_matches("/var").starts_with(start);
    Ok(match u16::from_ne_bytes(family).into() {
        libc::AF_NETLINK | libc::AF_UNSPEC => None,
        libc::AF_UNIX if SERVICES.iter().any(is_service) => None,
        libc::AF_UNIX if !name.is_empty() => {
            let path = from_working_folder(call, OsString::from_vec(name.to_vec()).into())?;
            Some(Event::Path(path, Access::Connect))
        }
        _ => Some(Event::Unseen(Unseen::Server)),
    })
}

/// An absolute path, which may pass through links.
fn path(call: &Call, name: Name) -> io::Result<PathBuf> {
    let (Plain(place) | At(place)) = name;
    let path = text(call, call.argument(place))?;
    match name {
        At(_) if path.is_relative() && call.argument(place - 1) as i32 != libc::AT_FDCWD => {
            Ok(open_file(call, place - 1)?.join(path))
        }
        _ => from_working_folder(call, path),
    }
}

fn from_working_folder(call: &Call, path: PathBuf) -> io::Result<PathBuf> {
    if path.is_absolute() {
        return Ok(path);
    }
    Ok(std::fs::read_link(format!("/proc/{}/cwd", call.thread()))?.join(path))
}

fn open_file(call: &Call, place: usize) -> io::Result<PathBuf> {
    let descriptor = call.argument(place) as i32;
    std::fs::read_link(format!("/proc/{}/fd/{descriptor}", call.thread()))
}

fn text(call: &Call, address: u64) -> io::Result<PathBuf> {
    /// Pages are a multiple of it, so no piece is partly beyond the caller's memory.
    const PIECE: u64 = 512;
    let mut text = Vec::new();
    while text.len() < libc::PATH_MAX as usize {
        let start = address.wrapping_add(text.len() as u64);
        let piece = &mut [0; PIECE as usize][(start % PIECE) as usize..];
        call.read(start, piece)?;
        let end = piece.iter().position(|&byte| byte == 0);
        text.extend(&piece[..end.unwrap_or(piece.len())]);
        if end.is_some() {
            break;
        }
    }
    Ok(OsString::from_vec(text).into())
}

fn words<const N: usize>(call: &Call, address: u64) -> io::Result<[u64; N]> {
    let mut words = [[0; 8]; N];
    call.read(address, words.as_flattened_mut())?;
    Ok(words.map(u64::from_ne_bytes))
}
