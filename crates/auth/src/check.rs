//! Checks a unit as Authorino's CRD and Authorino itself would, and notes what it refers to.

use std::collections::BTreeSet;

use statute_expr::{Budget, Yields, check_for_authorino, unknown_to_authorino};
use statute_status::Invalid;

use crate::{
    api::{
        Authentication, Authorization, Common, Condition, Credentials, Denial, Dynamic, Http, Metadata, Named, Output,
    },
    rule::{Reference, Unit},
};

pub(crate) use statute_policy::api::Field;

type Checked = Result<(), Invalid>;

#[derive(Default)]
pub(crate) struct Checker {
    pub(crate) budget: Budget,
    references: BTreeSet<Reference>,
}

/// Each choice is a field's name and whether it is given.
fn count(field: &Field, choices: &[(&str, bool)], allowed: std::ops::RangeInclusive<usize>, demand: &str) -> Checked {
    if allowed.contains(&choices.iter().filter(|(_, given)| *given).count()) {
        return Ok(());
    }
    let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
    Err(field.invalid(format!("give {demand} of {}", names.join(", "))))
}

fn exactly_one(field: &Field, choices: &[(&str, bool)]) -> Checked {
    count(field, choices, 1..=1, "exactly one")
}

fn at_most_one(field: &Field, choices: &[(&str, bool)]) -> Checked {
    count(field, choices, 0..=1, "only one")
}

/// To Authorino an empty string is an absent one.
fn text(field: Option<&String>) -> Option<&str> {
    field.map(String::as_str).filter(|text| !text.is_empty())
}

fn url(field: &Field, url: Option<&str>) -> Checked {
    let rest = url.map(|url| {
        url.split_once("://")
            .filter(|(scheme, _)| ["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known)))
    });
    match rest {
        Some(None | Some((_, ""))) => Err(field.invalid("must be a URL that starts with https:// or http://")),
        _ => Ok(()),
    }
}

fn credentials(at: &Field, credentials: Option<&Credentials>) -> Checked {
    let Some(Credentials { authorization_header, custom_header, query_string, cookie }) = credentials else {
        return Ok(());
    };
    let places = [
        ("authorizationHeader", authorization_header.is_some()),
        ("customHeader", custom_header.is_some()),
        ("queryString", query_string.is_some()),
        ("cookie", cookie.is_some()),
    ];
    at_most_one(&at.child("credentials"), &places)
}

fn unknown_attribute(conditions: Option<&Vec<Condition>>) -> Option<String> {
    conditions?.iter().find_map(|Condition { predicate, all, any, .. }| {
        let own = predicate.as_deref().and_then(unknown_to_authorino);
        own.or_else(|| unknown_attribute(all.as_ref())).or_else(|| unknown_attribute(any.as_ref()))
    })
}

impl Checker {
    pub(crate) fn unit(&mut self, at: &Field, unit: &Unit) -> Result<BTreeSet<Reference>, Invalid> {
        match unit {
            Unit::When(_) | Unit::Broken => {}
            Unit::Pattern(comparisons) => {
                // An empty pattern is always true.
                if comparisons.is_empty()
                    || comparisons.iter().any(|one| text(one.selector.as_ref()).is_none() || one.operator.is_none())
                {
                    return Err(at
                        .child("allOf")
                        .invalid("give at least one comparison, each with a selector and an operator"));
                }
            }
            Unit::Authentication(entry) => self.authentication(at, entry)?,
            Unit::Metadata(entry) => self.metadata(at, entry)?,
            Unit::Authorization(entry) => self.authorization(at, entry)?,
            Unit::Unauthenticated(denial) | Unit::Unauthorized(denial) => self.denial(at, denial)?,
            Unit::Header(output) | Unit::Filter(output) => self.output(at, output)?,
            Unit::Session(session) => {
                let texts = [&session.oidc_policy, &session.callback_path, &session.logout_path];
                if texts.iter().any(|text| !(1..=512).contains(&text.len())) || session.oidc_policy.contains('/') {
                    return Err(at.invalid("give a policy's name and two paths, of at most 512 bytes each"));
                }
            }
            Unit::Callback(callback) => {
                self.common(at, &callback.common, false)?;
                self.http(&at.child("http"), &callback.http)?;
            }
        }
        Ok(std::mem::take(&mut self.references))
    }

    fn authentication(&mut self, at: &Field, entry: &Authentication) -> Checked {
        let Authentication {
            common,
            defaults,
            overrides,
            api_key,
            jwt,
            oauth2_introspection,
            kubernetes_token_review,
            x509,
            plain,
            anonymous,
            ..
        } = entry;
        exactly_one(
            at,
            &[
                ("apiKey", api_key.is_some()),
                ("jwt", jwt.is_some()),
                ("oauth2Introspection", oauth2_introspection.is_some()),
                ("kubernetesTokenReview", kubernetes_token_review.is_some()),
                ("x509", x509.is_some()),
                ("plain", plain.is_some()),
                ("anonymous", anonymous.is_some()),
            ],
        )?;
        self.common(at, common, true)?;
        credentials(at, entry.credentials.as_deref())?;
        self.values(&at.child("defaults"), defaults.as_ref())?;
        self.values(&at.child("overrides"), overrides.as_ref())?;
        if let Some(jwt) = jwt {
            let (at, issuer, keys) = (at.child("jwt"), text(jwt.issuer_url.as_ref()), text(jwt.jwks_url.as_ref()));
            exactly_one(&at, &[("issuerUrl", issuer.is_some()), ("jwksUrl", keys.is_some())])?;
            url(&at.child("issuerUrl"), issuer)?;
            url(&at.child("jwksUrl"), keys)?;
        }
        if let Some(introspection) = oauth2_introspection {
            let at = at.child("oauth2Introspection");
            url(&at.child("endpoint"), Some(&introspection.endpoint))?;
            self.secret(&at.child("credentialsRef"), Some(&introspection.credentials_ref.name))?;
        }
        if let Some(source) = x509.as_ref().and_then(|x509| x509.source.as_ref()) {
            let at = at.child("x509").child("source");
            at_most_one(
                &at,
                &[
                    ("xfccHeader", source.xfcc_header.is_some()),
                    ("clientCertHeader", source.client_cert_header.is_some()),
                    ("expression", source.expression.is_some()),
                ],
            )?;
            self.cel(&at.child("expression"), source.expression.as_ref(), Yields::Anything)?;
        }
        let Some(plain) = plain else { return Ok(()) };
        exactly_one(
            &at.child("plain"),
            &[("selector", plain.selector.is_some()), ("expression", plain.expression.is_some())],
        )?;
        self.cel(&at.child("plain").child("expression"), plain.expression.as_ref(), Yields::Anything)
    }

    fn metadata(&mut self, at: &Field, Metadata { common, http, user_info, uma }: &Metadata) -> Checked {
        exactly_one(at, &[("http", http.is_some()), ("userInfo", user_info.is_some()), ("uma", uma.is_some())])?;
        self.common(at, common, true)?;
        if let Some(user_info) = user_info {
            let (at, source, address) = (
                at.child("userInfo"),
                text(user_info.identity_source.as_ref()),
                text(user_info.user_info_url.as_ref()),
            );
            exactly_one(&at, &[("identitySource", source.is_some()), ("userInfoUrl", address.is_some())])?;
            url(&at.child("userInfoUrl"), address)?;
            self.references.extend(source.map(|name| Reference::IdentitySource(name.into())));
        }
        if let Some(uma) = uma {
            url(&at.child("uma").child("endpoint"), Some(&uma.endpoint))?;
            self.secret(&at.child("uma").child("credentialsRef"), Some(&uma.credentials_ref.name))?;
        }
        http.iter().try_for_each(|http| self.http(&at.child("http"), http))
    }

    fn authorization(&mut self, at: &Field, entry: &Authorization) -> Checked {
        let Authorization { common, pattern_matching, opa, kubernetes_subject_access_review: review, spicedb } = entry;
        exactly_one(
            at,
            &[
                ("patternMatching", pattern_matching.is_some()),
                ("opa", opa.is_some()),
                ("kubernetesSubjectAccessReview", review.is_some()),
                ("spicedb", spicedb.is_some()),
            ],
        )?;
        self.common(at, common, true)?;
        self.references.extend(unknown_attribute(common.when.as_ref()).map(Reference::Attribute));
        if let Some(matching) = pattern_matching {
            self.conditions(&at.child("patternMatching").child("patterns"), Some(&matching.patterns), true)?;
        }
        if let Some(opa) = opa {
            let at = at.child("opa");
            exactly_one(&at, &[("rego", opa.rego.is_some()), ("externalPolicy", opa.external_policy.is_some())])?;
            // Authorino compiles none of the CEL here, and reads no `oauth2`.
            opa.external_policy
                .iter()
                .try_for_each(|external| self.endpoint(&at.child("externalPolicy"), &external.http))?;
        }
        if let Some(review) = review {
            let at = at.child("kubernetesSubjectAccessReview");
            let subjects = [
                ("user", review.user.is_some()),
                ("groups", review.groups.is_some()),
                ("authorizationGroups", review.authorization_groups.is_some()),
            ];
            count(&at, &subjects, 1..=3, "at least one")?;
            if review.groups.as_ref().is_some_and(Vec::is_empty) {
                return Err(at.child("groups").invalid("must not be empty"));
            }
            self.fields(&at, [("user", &review.user), ("authorizationGroups", &review.authorization_groups)])?;
            if let Some(it) = &review.resource_attributes {
                let fields = [
                    ("group", &it.group),
                    ("resource", &it.resource),
                    ("subresource", &it.subresource),
                    ("name", &it.name),
                    ("namespace", &it.namespace),
                    ("verb", &it.verb),
                ];
                self.fields(&at.child("resourceAttributes"), fields)?;
            }
        }
        let Some(spicedb) = spicedb else { return Ok(()) };
        let at = at.child("spicedb");
        self.secret(&at.child("sharedSecretRef"), spicedb.shared_secret_ref.as_ref().map(|secret| &secret.name))?;
        for (name, object) in [("subject", &spicedb.subject), ("resource", &spicedb.resource)] {
            object.iter().try_for_each(|object| {
                self.fields(&at.child(name), [("kind", &object.kind), ("name", &object.name)])
            })?;
        }
        self.fields(&at, [("permission", &spicedb.permission)])
    }

    fn denial(&mut self, at: &Field, denial: &Denial) -> Checked {
        if denial.code.is_some_and(|code| !(300..600).contains(&code)) {
            return Err(at.child("code").invalid("must be from 300 to 599"));
        }
        self.fields(at, [("message", &denial.message), ("body", &denial.body)])?;
        self.values(&at.child("headers"), denial.headers.as_ref())
    }

    fn output(&mut self, at: &Field, Output { common, plain, json, wristband, .. }: &Output) -> Checked {
        exactly_one(at, &[("plain", plain.is_some()), ("json", json.is_some()), ("wristband", wristband.is_some())])?;
        self.common(at, common, true)?;
        self.fields(at, [("plain", plain)])?;
        self.values(&at.child("json").child("properties"), json.as_ref().map(|json| &json.properties))?;
        let Some(wristband) = wristband else { return Ok(()) };
        let at = at.child("wristband");
        for (index, key) in wristband.signing_key_refs.iter().enumerate() {
            self.secret(&at.child("signingKeyRefs").item(index), Some(&key.name))?;
        }
        self.values(&at.child("customClaims"), wristband.custom_claims.as_ref())
    }

    fn http(&mut self, at: &Field, http: &Http) -> Checked {
        self.endpoint(at, http)?;
        self.cel(&at.child("urlExpression"), http.url_expression.as_ref(), Yields::String)?;
        self.fields(at, [("body", &http.body)])?;
        self.values(&at.child("bodyParameters"), http.body_parameters.as_ref())?;
        self.values(&at.child("headers"), http.headers.as_ref())?;
        let Some(oauth2) = &http.oauth2 else { return Ok(()) };
        url(&at.child("oauth2").child("tokenUrl"), Some(&oauth2.token_url))?;
        self.secret(&at.child("oauth2").child("clientSecretRef"), Some(&oauth2.client_secret_ref.name))
    }

    /// The URL is not checked, since it may be a template.
    fn endpoint(&mut self, at: &Field, http: &Http) -> Checked {
        exactly_one(at, &[("url", http.url.is_some()), ("urlExpression", http.url_expression.is_some())])?;
        at_most_one(at, &[("body", http.body.is_some()), ("bodyParameters", http.body_parameters.is_some())])?;
        credentials(at, http.credentials.as_ref())?;
        self.secret(&at.child("sharedSecretRef"), http.shared_secret_ref.as_ref().map(|secret| &secret.name))
    }

    /// `strict` is false for a callback, whose own conditions the CRD lets be of several forms at once.
    fn common(&mut self, at: &Field, common: &Common, strict: bool) -> Checked {
        self.conditions(&at.child("when"), common.when.as_ref(), strict)?;
        self.cel(
            &at.child("cache").child("key").child("expression"),
            common.cache.as_ref().and_then(|cache| cache.key.expression.as_ref()),
            Yields::Anything,
        )
    }

    /// Authorino passes over a condition of no known form, which would let everyone in.
    fn conditions(&mut self, at: &Field, conditions: Option<&Vec<Condition>>, strict: bool) -> Checked {
        for (index, condition) in conditions.into_iter().flatten().enumerate() {
            let at = at.item(index);
            let forms = [
                ("patternRef", text(condition.pattern_ref.as_ref()).is_some()),
                ("selector with operator", text(condition.selector.as_ref()).is_some() && condition.operator.is_some()),
                ("predicate", text(condition.predicate.as_ref()).is_some()),
                ("all", condition.all.as_ref().is_some_and(|all| !all.is_empty())),
                ("any", condition.any.as_ref().is_some_and(|any| !any.is_empty())),
            ];
            if strict {
                exactly_one(&at, &forms)?;
            }
            self.references.extend(text(condition.pattern_ref.as_ref()).map(|name| Reference::Pattern(name.into())));
            self.cel(&at.child("predicate"), condition.predicate.as_ref(), Yields::Bool)?;
            self.conditions(&at.child("all"), condition.all.as_ref(), strict)?;
            self.conditions(&at.child("any"), condition.any.as_ref(), strict)?;
        }
        Ok(())
    }

    fn fields<const N: usize>(&mut self, at: &Field, fields: [(&str, &Option<Dynamic>); N]) -> Checked {
        fields.into_iter().try_for_each(|(name, value)| {
            self.cel(
                &at.child(name).child("expression"),
                value.as_ref().and_then(|value| value.expression.as_ref()),
                Yields::Anything,
            )
        })
    }

    fn values(&mut self, at: &Field, values: Option<&Named<Dynamic>>) -> Checked {
        values.into_iter().flatten().try_for_each(|(name, value)| {
            self.cel(&at.child(name).child("expression"), value.expression.as_ref(), Yields::Anything)
        })
    }

    fn cel(&mut self, field: &Field, source: Option<&String>, yields: Yields) -> Checked {
        text(source).into_iter().try_for_each(|source| {
            self.budget
                .check(source, |source| check_for_authorino(source, yields))
                .map_err(|cause| field.invalid(cause))
        })
    }

    fn secret(&mut self, at: &Field, name: Option<&String>) -> Checked {
        if name.is_some_and(|name| name.is_empty() || name.len() > 253) {
            return Err(at.child("name").invalid("must be the name of a Secret"));
        }
        self.references.extend(name.cloned().map(Reference::Secret));
        Ok(())
    }
}
