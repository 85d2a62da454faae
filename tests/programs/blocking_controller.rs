//! The BannerPolicy controller, with passes that wait for a lock on the file `--pass-lock`. So a test decides how long one takes.

use std::{fs::File, path::PathBuf, process::ExitCode};

use bannerpolicy::{BannerController, BannerPolicy};
use statute_object::Pass;
use statute_policy::{Controller, Flags, NoFlags, Policies, Report, Watches};

#[derive(clap::Args)]
struct LockFlags {
    #[arg(long)]
    pass_lock: PathBuf,
}

struct Blocking;

impl Controller for Blocking {
    type Kind = BannerPolicy;
    type Flags = LockFlags;
    type Caches = (PathBuf, <BannerController as Controller>::Caches);

    fn watch(own: LockFlags, common: &Flags, watches: &mut Watches) -> Self::Caches {
        (own.pass_lock, BannerController::watch(NoFlags {}, common, watches))
    }

    fn lead(_: &Self::Caches) -> Self {
        Self
    }

    fn reconcile(
        &mut self,
        (lock, caches): &Self::Caches,
        policies: Policies<BannerPolicy>,
        pass: &mut Pass<'_>,
    ) -> Report<BannerPolicy> {
        if let Err(error) = File::open(lock).and_then(|file| file.lock()) {
            eprintln!("cannot lock {}: {error}", lock.display());
        }
        BannerController.reconcile(caches, policies, pass)
    }
}

fn main() -> ExitCode {
    statute_runtime::main::<Blocking>("blocking-controller", "0")
}
