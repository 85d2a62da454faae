//! Reads files, folders, kustomizations and standard input into manifests.

mod documents;
mod kustomize;
pub(crate) mod locate;
mod objects;
pub(crate) mod origin;
mod outline;
pub(crate) mod source;

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use glob::Pattern;
use walkdir::{DirEntry, WalkDir};

use self::source::{Provenance, Source};
use crate::{InputError, Manifest, kinds::POLICY_TYPES, output::count};

/// The most bytes of one input.
const MAX_BYTES: usize = 64 << 20;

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

    /// The files with one of some endings, hidden ones aside. It counts the links that lead nowhere, or in a circle.
    pub(crate) fn below(self, folder: &Path, endings: &[&str], dead: &mut usize) -> Result<Vec<PathBuf>, InputError> {
        let is_shown = |entry: &DirEntry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            entry.depth() == 0 || !(is_hidden || self.excludes(entry.path(), folder))
        };
        let mut files = Vec::new();
        for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown) {
            match entry {
                Ok(entry) => {
                    let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
                    let is_wanted = entry.file_type().is_file() && endings.iter().any(|ending| name.ends_with(ending));
                    files.extend(is_wanted.then(|| entry.into_path()));
                }
                Err(error) if error.path().is_some_and(|path| self.excludes(path, folder)) => {}
                Err(error) if error.path().is_some_and(Path::is_symlink) => *dead += 1,
                Err(error) => return Err(InputError::new(folder.display(), None, error)),
            }
        }
        let lack =
            || InputError::new(folder.display(), None, format!("the folder has no {} file", endings.join(" or ")));
        Some(files).filter(|files| !files.is_empty()).ok_or_else(lack)
    }

    /// By its name, its path as it is shown, or its path below the folder.
    fn excludes(self, path: &Path, folder: &Path) -> bool {
        let below = [Path::new("."), folder].map(|start| path.strip_prefix(start).ok());
        let mut forms = [Some(path), path.file_name().map(Path::new)].into_iter().chain(below).flatten();
        forms.any(|form| self.exclude.iter().any(|pattern| pattern.matches_path(form)))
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

pub(crate) struct Unreadable {
    pub(crate) line: Option<u64>,
    pub(crate) cause: String,
    /// As much of the text as can be made out.
    lossy: String,
}

/// A byte order mark selects UTF-16. Anything else must be UTF-8.
pub(crate) fn text(input: io::Result<impl Read>) -> Result<String, Unreadable> {
    let (mut bytes, whole) = (Vec::new(), |cause| Unreadable { line: None, cause, lossy: String::new() });
    let decode = |input| {
        let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        decoder.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)
    };
    if input.and_then(decode).map_err(|error| whole(error.to_string()))? > MAX_BYTES {
        return Err(whole(format!("it is larger than {} MiB, which is the most", MAX_BYTES >> 20)));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = error.as_bytes().get(..error.utf8_error().valid_up_to()).unwrap_or_default();
        Unreadable {
            line: Some(valid.split(|byte| *byte == b'\n').count() as u64),
            cause: "this is not UTF-8; save the file as UTF-8".into(),
            lossy: String::from_utf8_lossy(error.as_bytes()).into(),
        }
    })
}
