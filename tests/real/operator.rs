//! Another project's operator, which a test can pause.

use std::{
    cell::{Cell, RefCell},
    process::Command,
};

use statute_devcluster::{Process, Signal, StandInMode};

use crate::{
    stack::{assert_isolated, run},
    test_env::TestEnv,
};

#[derive(Default)]
pub(crate) struct Operator {
    process: RefCell<Option<Process>>,
    mode: Cell<StandInMode>,
}

impl Operator {
    /// In the place of the one that is running, if any is.
    pub(crate) fn start(&self, env: &TestEnv, mut command: Command) {
        assert_isolated();
        drop(self.process.take());
        command.arg("--kubeconfig").arg(env.cluster.kubeconfig());
        self.process.replace(Some(run(env, command)));
        self.set(self.mode.get());
    }

    /// Returns the mode of its stand-in, which must not act.
    pub(crate) fn set(&self, mode: StandInMode) -> StandInMode {
        self.mode.set(mode);
        if let Some(process) = &mut *self.process.borrow_mut() {
            process.signal(if mode == StandInMode::Paused { Signal::STOP } else { Signal::CONT }).unwrap();
        }
        StandInMode::Paused
    }

    pub(crate) fn log(&self) -> String {
        self.process.borrow().as_ref().map(Process::log).unwrap_or_default()
    }
}
