//! A child process that cannot outlive us.

use std::{
    fs::{self, File},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
};

use anyhow::Context;
pub use rustix::process::Signal;
use rustix::process::{Pid, WaitId, WaitIdOptions, kill_process, waitid};

/// A running program. Dropping it kills it.
pub struct Process {
    child: Child,
    /// Kills the child when its standard input closes, which happens even if we are killed ourselves.
    watchdog: Child,
    log: PathBuf,
}

impl Process {
    /// Starts a process in a group of its own, so that Ctrl-C reaches only us and we stop things in order.
    pub fn start(mut command: Command, log: PathBuf) -> anyhow::Result<Self> {
        let output = File::create(&log)?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).process_group(0);
        let mut child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", r#"read -r _; kill -KILL "$0""#, &child.id().to_string()]);
        let watchdog =
            watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn();
        Ok(Self { watchdog: watchdog.inspect_err(|_| end(&mut child))?, child, log })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    /// How it ended, if it has.
    pub fn exit(&mut self) -> Option<ExitStatus> {
        // Its id is free for others from here on.
        self.child.try_wait().ok().flatten().inspect(|_| end(&mut self.watchdog))
    }

    /// Sends it a signal. After SIGSTOP its threads may run on for a while, so that is waited for.
    pub fn signal(&mut self, signal: Signal) -> anyhow::Result<()> {
        anyhow::ensure!(self.exit().is_none(), "the process has ended:\n{}", self.log());
        let id = Pid::from_child(&self.child);
        kill_process(id, signal)?;
        if signal == Signal::STOP {
            waitid(WaitId::Pid(id), WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)?;
        }
        Ok(())
    }

    /// Sends it SIGTERM, and waits until it has ended.
    pub async fn stop(mut self) -> anyhow::Result<ExitStatus> {
        self.signal(Signal::TERM)?;
        crate::eventually("the process to end", async || self.exit().context("it is still running")).await
    }

    /// All that it has printed.
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        end(&mut self.watchdog);
        end(&mut self.child);
    }
}

fn end(child: &mut Child) {
    // Either fails only if the process is gone already.
    drop((child.kill(), child.wait()));
}
