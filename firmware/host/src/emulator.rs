//! Runs an image in QEMU, with the board's serial port on its standard streams.

use std::io::{self, BufRead, BufReader, Read, Seek};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use pocketmt_firmware::protocol::PROMPT;

use crate::tool::Tool;
use crate::{Board, Client, Image};

const QEMU: Tool = Tool {
    program: "qemu-system-arm",
    install: "with `apt install qemu-system-arm` or `brew install qemu`",
};

/// Long enough for a busy machine to check the largest model.
const BOOT_LIMIT: Duration = Duration::from_secs(120);

/// A running board. Dropping it ends QEMU. On Linux, so does the end of the thread that started
/// it, even by a kill.
pub struct Emulator {
    client: Client<BufReader<ChildStdout>, ChildStdin>,
    _qemu: Running,
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

impl Emulator {
    /// Starts the board and waits for its prompt. If `counting`, every instruction takes one
    /// nanosecond, so [`Stats::nanoseconds`](crate::Stats::nanoseconds) counts instructions.
    pub fn start(image: &Image, counting: bool) -> Result<Self> {
        let name = image.target.board.name;
        let emulated = Board::list(|board| board.emulated);
        ensure!(image.target.board.emulated, "QEMU has no {name}; it has {emulated}");
        let (elf, mut log) = (image.temporary_elf()?, tempfile::tempfile()?);
        let messages = log.try_clone()?;
        // The board gets its serial port and nothing else: no network, and no semihosting.
        let mut qemu = Running(QEMU.spawn(|command| {
            #[cfg(target_os = "linux")]
            end_with_this_thread(command);
            command
                .args(["-machine", name, "-nodefaults", "-nic", "none", "-display", "none"])
                .args(["-no-reboot", "-serial", "stdio"])
                .args(counting.then_some(["-icount", "shift=0"]).into_iter().flatten())
                .arg("-kernel")
                .arg(&elf)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(messages)
        })?);
        let (requests, replies) =
            qemu.0.stdin.take().zip(qemu.0.stdout.take()).context("no pipes")?;

        let (booted, boot) = mpsc::channel();
        thread::spawn(move || {
            wait_for_prompt(BufReader::new(replies)).map(|port| booted.send(port))
        });
        let Ok(replies) = boot.recv_timeout(BOOT_LIMIT) else {
            drop(qemu);
            log.rewind()?;
            let log = io::read_to_string(log)?;
            let said = log.lines().find(|line| !line.contains("warning:"));
            bail!(
                "the firmware did not start on {name}: {}",
                said.unwrap_or("is it for this board?")
            );
        };
        Ok(Self { client: Client::new(replies, requests), _qemu: qemu })
    }

    /// The board's serial port.
    pub fn client(&mut self) -> &mut Client<BufReader<ChildStdout>, ChildStdin> {
        &mut self.client
    }
}

/// A process that is killed drops nothing, and QEMU runs on when its input is closed.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn end_with_this_thread(command: &mut std::process::Command) {
    use std::os::unix::process::CommandExt;

    // SAFETY: this one system call takes no pointer and no lock, so it may run just after a fork.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            Ok(())
        });
    }
}

/// Bytes that are sent before the prompt may find the UART still off.
fn wait_for_prompt<Port: BufRead>(mut port: Port) -> Option<Port> {
    let (prompt, mut greeting) = (format!("\n{PROMPT}"), Vec::new());
    for byte in Read::by_ref(&mut port).bytes() {
        greeting.push(byte.ok()?);
        if greeting.ends_with(prompt.as_bytes()) {
            return Some(port);
        }
    }
    None
}
