//! The file that an object of a rendered stream came from.

use std::{
    env,
    path::{Component, Path, PathBuf},
};

use serde::Deserialize;
use serde_json::Value;

use super::{
    locate::Excerpt,
    parse,
    source::{Provenance, Source},
};

/// The place in the source file that stands for one in the stream, if the stream names that file.
pub(crate) fn relocate(source: &Source, object: &Value, steps: &[String], rendered: &Excerpt) -> Option<Excerpt> {
    let file = match source.provenance {
        Provenance::Rendered => annotated(object).or_else(|| commented(source, rendered.line))?,
        Provenance::Kustomized(ref around) => from_here(&around.join(annotated(object)?)),
        Provenance::Named | Provenance::Found(_) => return None,
    };
    let opened = Path::new(&file).is_file().then(|| super::text(std::fs::File::open(&file)).ok());
    let text = opened.flatten().unwrap_or_default();
    // A template cannot be parsed, but most of its lines come out as they are.
    let line = text.lines().zip(1..).find(|(line, _)| line.trim() == rendered.text.trim()).map_or(1, |(_, line)| line);
    let name = |object: &Value| object.pointer("/metadata/name").and_then(Value::as_str).unwrap_or_default().to_owned();
    // An overlay may have added to the name.
    let all = parse(&file, text).unwrap_or_default();
    let alike = all.iter().filter(|given| given.object.get("kind") == object.get("kind"));
    let given =
        alike.filter(|given| name(object).contains(&name(&given.object))).max_by_key(|given| name(&given.object).len());
    given.and_then(|given| given.excerpt(steps)).or(Some(Excerpt { file, line, ..rendered.clone() }))
}

/// As kustomize and kpt say it.
fn annotated(object: &Value) -> Option<String> {
    #[derive(Deserialize)]
    struct Origin {
        path: String,
        repo: Option<String>,
    }
    let annotation = |name| object.pointer("/metadata/annotations")?.get(name)?.as_str();
    let origin = annotation("config.kubernetes.io/origin").and_then(|text| serde_saphyr::from_str::<Origin>(text).ok());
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
