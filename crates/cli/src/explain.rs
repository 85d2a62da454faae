//! `statute explain`.

use clap::Args;
use serde_json::Value;
use statute_simulator::Call;

use crate::{
    explanation::explain,
    input::{Input, Reach},
    output::Format,
    request,
    stored::StoredExplanation,
    subject::Subject,
    trace,
};

/// Show which rules hold at a place and where they come from, and which lost to whom
#[derive(Args)]
#[command(after_help = "\
Examples:
  statute explain httproute/cart -n shop
  statute explain 'gateway/edge/public#store' -f manifests/
  statute explain ratelimitpolicy/shop/orders
  statute explain --request 'POST https://shop.example.com/cart' -H 'x-version: 2'")]
pub(crate) struct Explain {
    /// A Gateway, a ListenerSet, a route, a section of one, or a policy
    #[arg(
        value_name = "KIND/[NAMESPACE/]NAME[#SECTION]",
        required_unless_present = "request",
        conflicts_with = "request"
    )]
    subject: Option<String>,

    /// Say which route rule takes this request, what applies to it, and what it gets
    #[arg(long, value_name = "[METHOD] URL")]
    request: Option<String>,

    /// A header of that request
    #[arg(short = 'H', long = "header", value_name = "NAME: VALUE", requires = "request")]
    headers: Vec<String>,

    /// What the caller's credentials stand for: a token's claims, or an API key's Secret
    #[arg(long, value_name = "JSON", requires = "request", value_parser = json)]
    identity: Option<Value>,

    /// The request's body, such as '{"model": "large"}'
    #[arg(long, value_name = "JSON", requires = "request", value_parser = json)]
    body: Option<Value>,

    /// The format
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,

    #[command(flatten)]
    input: Input,
}

fn json(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text)
}

impl Explain {
    pub(crate) fn run(&self) -> anyhow::Result<()> {
        let asked = self.request.as_deref().map(|line| request::parse(line, &self.headers)).transpose()?;
        let loaded = self.input.load(if asked.is_some() { Reach::WithPermittedFilters } else { Reach::Permitted })?;
        let judgement = loaded.judge(true)?;
        if let Some(asked) = asked {
            let mut call = Call::new(asked);
            (call.caller.identity, call.body) = (self.identity.clone(), self.body.clone());
            let traces = trace::traces(&call, &judgement, loaded.is_live)?;
            return self.output.print(&traces, || trace::text(&traces)).map(drop);
        }
        loaded.warn_of_unseen();
        let subject = Subject::find(self.subject.as_deref().unwrap_or_default(), &self.input, &loaded, &judgement)?;
        if !loaded.unseen.is_empty() {
            let explanation = StoredExplanation::new(&subject, &judgement, &loaded.unseen);
            return self.output.print(&explanation, || explanation.text()).map(drop);
        }
        let explanation = explain(&subject, &judgement);
        self.output.print(&explanation, || explanation.text(&subject)).map(drop)
    }
}
