//! The Kubernetes Event that a change of status deserves, if any, and that for settings which are ignored.

use std::{collections::VecDeque, rc::Rc, sync::Arc};

use jiff::Timestamp;
use k8s_openapi::{
    api::{core::v1::ObjectReference, events::v1::Event},
    apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta},
};
use statute_object::{Change, Digest, Key, Meta, Resource, Write};
use statute_status::{ConditionStatus, ConditionType, Phase, PolicyStatus, controller_name};

pub(crate) const EVENTS: Resource = Resource::new("events.k8s.io", "v1", "Event", "events");

/// Beyond this many waiting Events, new ones are dropped.
const BACKLOG: usize = 10_000;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Notice {
    warning: bool,
    reason: String,
    note: String,
}

/// The Events that have yet to be written.
#[derive(Default)]
pub(crate) struct EventQueue(VecDeque<Box<QueuedEvent>>);

/// It waits in this form, which takes a fraction of the memory of its write.
struct QueuedEvent {
    /// Shared with the one before, where they say the same.
    notice: Rc<Notice>,
    resource: &'static Resource,
    object: Key,
    uid: Arc<str>,
    time: Timestamp,
}

impl Notice {
    /// A new phase other than `Pending`, or else `Overridden` or `Overriding` turning true.
    pub(crate) fn between(old: Option<&PolicyStatus>, new: &PolicyStatus) -> Option<Self> {
        if let Some(phase) =
            new.phase.filter(|phase| *phase != Phase::Pending && old.and_then(|old| old.phase) != new.phase)
        {
            return Some(Self { warning: !phase.is_active(), reason: phase.to_string(), note: new.summary().into() });
        }
        let holds = |status: &PolicyStatus, r#type| {
            status.condition(r#type).is_some_and(|found| found.status == ConditionStatus::True)
        };
        let turned = |r#type: &ConditionType| holds(new, *r#type) && !old.is_some_and(|old| holds(old, *r#type));
        let condition =
            new.condition([ConditionType::Overridden, ConditionType::Overriding].into_iter().find(turned)?)?;
        Some(Self { warning: false, reason: condition.reason.clone(), note: condition.message.clone() })
    }

    pub(crate) fn settings_ignored(cause: &str) -> Self {
        /// An Event's note takes 1,024 bytes, and the cause quotes what a user wrote.
        const MOST: usize = 1000;
        let note = cause.get(..cause.floor_char_boundary(MOST)).unwrap_or_default().into();
        Self { warning: true, reason: "SettingsIgnored".into(), note }
    }
}

impl EventQueue {
    /// Returns whether there was room.
    pub(crate) fn push(
        &mut self,
        notice: Notice,
        (resource, object): (&'static Resource, &Meta),
        time: Timestamp,
    ) -> bool {
        let has_room = self.0.len() < BACKLOG;
        if has_room {
            let same = self.0.back().map(|last| &last.notice).filter(|last| ***last == notice);
            let notice = same.cloned().unwrap_or_else(|| notice.into());
            self.0.push_back(
                QueuedEvent { notice, resource, object: object.key(), uid: object.uid.clone(), time }.into(),
            );
        }
        has_room
    }

    /// `reporter` is the kind and the replica.
    pub(crate) fn next(&mut self, reporter: (&str, &str)) -> Option<Write> {
        Some(self.0.pop_front()?.write(reporter))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }
}

impl QueuedEvent {
    /// Each change gets an Event of its own. kube's recorder would fold it into a series and lose its note.
    fn write(self, (kind, instance): (&str, &str)) -> Write {
        let Self { notice, resource, object, uid, time } = self;
        let stem: String = object.name.chars().take(200).collect();
        let key = object.sibling(format!("{}.{}", stem.trim_end_matches(['.', '-']), Digest::of(&(&uid, kind, time))));
        let namespace = Some(key.namespace.to_string());
        let event = Event {
            metadata: ObjectMeta {
                name: Some(key.name.to_string()),
                namespace: namespace.clone(),
                ..ObjectMeta::default()
            },
            event_time: Some(MicroTime(time)),
            type_: Some(if notice.warning { "Warning" } else { "Normal" }.into()),
            action: Some("Reconcile".into()),
            reason: Some(notice.reason.clone()),
            note: Some(notice.note.clone()),
            reporting_controller: Some(controller_name(kind)),
            reporting_instance: Some(instance.into()),
            regarding: Some(ObjectReference {
                api_version: Some(resource.api_version()),
                kind: Some(resource.kind.into()),
                name: Some(object.name.to_string()),
                namespace,
                uid: Some(uid.to_string()),
                ..ObjectReference::default()
            }),
            ..Event::default()
        };
        let body = serde_json::to_string(&event).unwrap_or_default().into();
        Write { address: EVENTS.at(key), based_on: String::new(), change: Change::Create, body }
    }
}
