//! Reads files, folders, kustomizations and standard input into manifests.

mod decode;
mod documents;
mod kustomize;
pub(crate) mod locate;
mod objects;
pub(crate) mod origin;
mod outline;
pub(crate) mod source;
mod walk;

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use glob::Pattern;

pub(crate) use self::decode::{Unreadable, text};
use self::source::{Provenance, Source};
use crate::{InputError, Manifest, kinds::POLICY_TYPES, output::count};

/// What to read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Files<'a> {
    pub(crate) paths: &'a [PathBuf],
    pub(crate) kustomizations: &'a [PathBuf],
    pub(crate) exclude: &'a [Pattern],
}

/// What has been read, and what has not.
#[derive(Default)]
pub(crate) struct Reading {
    pub(crate) manifests: Vec<Manifest>,
    /// Documents and files that are none of ours, and are no objects or cannot be read.
    passed_over: usize,
    /// The files that have a template for an object of ours.
    templates: BTreeSet<String>,
}

/// Reads each file, each `.yaml`, `.yml` and `.json` file below each folder, and standard input for `-`.
pub fn read(inputs: &[PathBuf]) -> Result<Vec<Manifest>, InputError> {
    Ok(Files { paths: inputs, ..Files::default() }.read()?.manifests)
}

/// Splits YAML or JSON into its objects. A `List` gives its items.
pub fn parse(name: &str, text: String) -> Result<Vec<Manifest>, InputError> {
    let mut reading = Reading::default();
    reading.add(Source::new(name, text, Provenance::Named))?;
    Ok(reading.manifests)
}

impl Files<'_> {
    pub(crate) fn is_empty(self) -> bool {
        self.paths.is_empty() && self.kustomizations.is_empty()
    }

    pub(crate) fn read(self) -> Result<Reading, InputError> {
        let mut reading = Reading::default();
        for path in self.paths {
            if path.as_os_str() == "-" {
                reading.add_bytes("<stdin>", Ok(io::stdin()), Provenance::Rendered)?;
            } else if path.is_dir() {
                let files = self.below(path, &[".yaml", ".yml", ".json"], &mut reading.passed_over)?;
                for file in files {
                    reading.add_bytes(
                        &file.display().to_string(),
                        File::open(&file),
                        Provenance::Found(path.clone()),
                    )?;
                }
            } else if !self.excludes(path, Path::new("")) {
                reading.add_bytes(&path.display().to_string(), File::open(path), Provenance::Named)?;
            }
        }
        for folder in self.kustomizations {
            let name = folder.display().to_string();
            let (built, around) =
                kustomize::build(folder).map_err(|error| InputError::new(&name, None, format!("{error:#}")))?;
            reading.add_bytes(&format!("<kustomize {name}>"), Ok(&*built), Provenance::Kustomized(around))?;
        }
        Ok(reading)
    }
}

impl Reading {
    /// What a person should know of all that was passed over. With templates and no policy, any answer would mislead.
    pub(crate) fn notes(&self) -> anyhow::Result<Vec<String>> {
        let foreign = format!("passed over {} with nothing of ours", count(self.passed_over, "document"));
        let templates = self.templates.first().map(|first| {
            format!(
                "passed over {} with objects of ours, such as {first}; render and give them, as in: helm template CHART | \
                 statute check -f -",
                count(self.templates.len(), "template")
            )
        });
        let is_policy =
            |manifest: &Manifest| manifest.resource(&POLICY_TYPES).is_some_and(|own| POLICY_TYPES.contains(&own));
        match templates {
            Some(note) if !self.manifests.iter().any(is_policy) => anyhow::bail!("found no policy, and {note}"),
            _ => Ok((self.passed_over > 0).then_some(foreign).into_iter().chain(templates).collect()),
        }
    }

    fn add_bytes(
        &mut self,
        name: &str,
        input: io::Result<impl Read>,
        provenance: Provenance,
    ) -> Result<(), InputError> {
        match text(input) {
            Ok(text) => self.add(Source::new(name, text, provenance)),
            Err(Unreadable { line, cause, lossy }) => {
                let source = Source::new(name, lossy, provenance);
                if line.is_none() || documents::must_be_read(&source) {
                    return Err(source.error(line, cause));
                }
                self.passed_over += 1;
                Ok(())
            }
        }
    }
}
