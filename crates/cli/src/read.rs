//! Reads files, folders and standard input into manifests.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;
use serde_saphyr::Spanned;
use walkdir::WalkDir;

use crate::{
    InputError, Manifest,
    kinds::POLICY_TYPES,
    source::{Source, options},
};

/// The most bytes of one input.
const MAX_BYTES: u64 = 64 << 20;

/// Reads each file, each `.yaml`, `.yml` and `.json` file below each folder, and standard input for `-`.
pub fn read(inputs: &[PathBuf]) -> Result<Vec<Manifest>, InputError> {
    let mut manifests = Vec::new();
    for input in inputs {
        if input.as_os_str() == "-" {
            manifests.extend(read_one("<stdin>", Ok(io::stdin()))?);
            continue;
        }
        for file in files(input)? {
            manifests.extend(read_one(&file.display().to_string(), File::open(&file))?);
        }
    }
    Ok(manifests)
}

fn files(input: &Path) -> Result<Vec<PathBuf>, InputError> {
    if !input.is_dir() {
        return Ok(vec![input.into()]);
    }
    let mut files = Vec::new();
    let is_shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    for entry in WalkDir::new(input).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown) {
        let entry = entry.map_err(|error| InputError::new(input.display(), None, error))?;
        let is_manifest = entry
            .path()
            .extension()
            .is_some_and(|found| ["yaml", "yml", "json"].iter().any(|known| found.eq_ignore_ascii_case(known)));
        files.extend((entry.file_type().is_file() && is_manifest).then(|| entry.into_path()));
    }
    if files.is_empty() {
        Err(InputError::new(input.display(), None, "the folder has no .yaml, .yml or .json file"))
    } else {
        Ok(files)
    }
}

fn read_one(name: &str, input: io::Result<impl Read>) -> Result<Vec<Manifest>, InputError> {
    let mut bytes = Vec::new();
    // A byte order mark selects UTF-16. Anything else is passed through as it is.
    let decode = |input| {
        DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(input)
            .take(MAX_BYTES + 1)
            .read_to_end(&mut bytes)
    };
    if input.and_then(decode).map_err(|error| InputError::new(name, None, error))? as u64 > MAX_BYTES {
        return Err(InputError::new(
            name,
            None,
            format!("it is larger than {} MiB, which is the most", MAX_BYTES >> 20),
        ));
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        let lines = error
            .as_bytes()
            .get(..error.utf8_error().valid_up_to())
            .unwrap_or_default()
            .split(|byte| *byte == b'\n')
            .count();
        InputError::new(name, Some(lines as u64), "this is not UTF-8; save the file as UTF-8")
    })?;
    parse(name, text)
}

/// Splits YAML or JSON into its objects. A `List` gives its items.
pub fn parse(name: &str, text: String) -> Result<Vec<Manifest>, InputError> {
    let documents: Vec<Spanned<Value>> =
        serde_saphyr::from_multiple_with_options(&text, options()).map_err(|error| {
            let cause = error.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
            InputError::new(name, error.location().map(|location| location.line()), cause)
        })?;
    let source = Arc::new(Source { name: name.into(), text, outline: OnceLock::new() });
    let mut manifests = Vec::new();
    for document in documents {
        Manifest::collect(
            &source,
            document.referenced.line(),
            Vec::new(),
            document.value,
            &POLICY_TYPES,
            &mut manifests,
        )?;
    }
    Ok(manifests)
}
