//! The file that an object of a rendered stream came from.

use std::{
    collections::HashMap,
    env,
    fs::File,
    path::{Component, Path, PathBuf},
    sync::Mutex,
};

use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

use super::{
    locate::Excerpt,
    parse,
    source::{Provenance, Source},
};
use crate::Manifest;

/// The files that a stream has named so far, by those names.
#[derive(Debug, Default)]
pub(super) struct Origins(Mutex<HashMap<String, Origin>>);

#[derive(Debug)]
struct Origin {
    file: String,
    text: String,
    /// None for a template.
    manifests: Vec<Manifest>,
}

impl Origin {
    /// Helm's paths begin at the chart's name, wherever the chart lies.
    fn open(named: &str) -> Self {
        let (path, depth) = (Path::new(named), Path::new(named).components().count() + 3);
        let below = WalkDir::new(".")
            .max_depth(depth)
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .map(walkdir::DirEntry::into_path);
        let mut candidates =
            [path.into(), path.iter().skip(1).collect()].into_iter().chain(below.filter(|found| found.ends_with(path)));
        let found: Option<PathBuf> = candidates.find(|found| found.is_file());
        let text = found.as_ref().and_then(|found| super::text(File::open(found)).ok()).unwrap_or_default();
        let file =
            found.map_or_else(|| named.into(), |found| found.display().to_string().trim_start_matches("./").to_owned());
        Self { manifests: parse(&file, text.clone()).unwrap_or_default(), file, text }
    }
}

/// The place in the source file that stands for one in the stream. Nothing if the stream names no file, or a patch has
/// added the field.
pub(crate) fn relocate(source: &Source, object: &Value, steps: &[String], rendered: &Excerpt) -> Option<Excerpt> {
    let named = match source.provenance {
        Provenance::Rendered => annotated(object).or_else(|| commented(source, rendered.line))?,
        Provenance::Kustomized(ref around) => from_here(&around.join(annotated(object)?)),
        Provenance::Named | Provenance::Found(_) => return None,
    };
    let mut origins = source.origins.0.lock().ok()?;
    let Origin { file, text, manifests } = origins.entry(named).or_insert_with_key(|named| Origin::open(named));
    // An overlay may have added to the name.
    let alike = manifests.iter().filter(|given| given.object.get("kind") == object.get("kind"));
    let alike = alike.filter(|given| name(object).contains(name(&given.object)));
    if let Some(given) = alike.max_by_key(|given| name(&given.object).len()) {
        return given.excerpt(steps).filter(|_| depth(&given.object, steps) >= depth(object, steps));
    }
    // Most lines of a template come out as they are.
    let line = text.lines().zip(1..).find(|(line, _)| line.trim() == rendered.text.trim()).map_or(1, |(_, line)| line);
    Some(Excerpt { file: file.clone(), line, ..rendered.clone() })
}

fn name(object: &Value) -> &str {
    object.pointer("/metadata/name").and_then(Value::as_str).unwrap_or_default()
}

/// How many of some steps can be taken.
fn depth(object: &Value, steps: &[String]) -> usize {
    let nodes = steps.iter().scan(object, |node, step| {
        *node = node.get(step).or_else(|| node.get(step.parse::<usize>().ok()?))?;
        Some(())
    });
    nodes.count()
}

/// As kustomize and kpt say it.
fn annotated(object: &Value) -> Option<String> {
    #[derive(Deserialize)]
    struct Annotation {
        path: String,
        repo: Option<String>,
    }
    let annotation = |name| object.pointer("/metadata/annotations")?.get(name)?.as_str();
    let origin =
        annotation("config.kubernetes.io/origin").and_then(|text| serde_saphyr::from_str::<Annotation>(text).ok());
    let path = ["config.kubernetes.io/path", "internal.config.kubernetes.io/path"].into_iter().find_map(annotation);
    origin.filter(|origin| origin.repo.is_none()).map(|origin| origin.path).or(path.map(Into::into))
}

/// As Helm says it, at the start of a document.
fn commented(source: &Source, line: u64) -> Option<String> {
    let above: Vec<_> = source.text.lines().take(line.checked_sub(source.lines_before)?.try_into().ok()?).collect();
    let mut of_document = above.into_iter().rev().take_while(|line| !line.starts_with("---"));
    of_document.find_map(|line| line.strip_prefix("# Source: ")).map(|file| file.trim().into())
}

/// The path begins in a folder that has gone, so the system cannot resolve it.
fn from_here(path: &Path) -> String {
    let mut absolute = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(absolute.pop()),
            name => absolute.push(name),
        }
    }
    let here = env::current_dir().and_then(|here| here.canonicalize()).unwrap_or_default();
    absolute.strip_prefix(here).unwrap_or(&absolute).display().to_string()
}
