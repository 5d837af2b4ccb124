//! A message's `usage`, and the passes within it that are billed apart.

use crate::{
    clients::parse::json::{Json, Parsed, Text, each_field},
    model::{ResponseKind, Tier, Usage},
};
use jiter::Peek;

#[derive(Clone, Default)]
pub struct Billing {
    /// That of the response's last pass.
    pub usage: Usage,
    pub parts: Vec<Part>,
    pub ran_server_tool: bool,
    /// False if the counts are no longer numbers under the names known here.
    pub has_counts: bool,
}

#[derive(Clone)]
pub struct Part {
    pub kind: ResponseKind,
    /// Unless it is the response's own.
    pub model: Option<String>,
    pub usage: Usage,
}

/// `usage`, or one of its `iterations`, which has the same fields.
#[derive(Default)]
struct Counts<'a> {
    usage: Usage,
    kind: Option<Text<'a>>,
    model: Option<Text<'a>>,
    has_output: bool,
    has_fetched: bool,
    iterations: Vec<Self>,
}

impl Billing {
    pub fn read(json: &mut Json) -> Parsed<Option<Self>> {
        let is_object = json.peek()? == Peek::Object;
        let top = Counts::read(json, true)?;
        Ok(is_object.then(|| Self::of(top)))
    }

    /// The top-level counts add up the passes around an advisor, and leave out the advisor itself,
    /// the API's own compaction, and any attempt before a fallback to another model.
    fn of(top: Counts) -> Self {
        let mut billing = Self {
            usage: top.usage,
            has_counts: top.has_output,
            ..Self::default()
        };
        let fallback = top
            .iterations
            .iter()
            .rposition(|step| step.is("fallback_message"));
        let (attempts, own) = top.iterations.split_at(fallback.unwrap_or(0));
        let mut add = |kind, step: &Counts| {
            let usage = Usage {
                tier: top.usage.tier,
                is_us_only: top.usage.is_us_only,
                ..step.usage
            };
            let usage = if kind == ResponseKind::Advisor {
                step.usage
            } else {
                usage
            };
            billing.parts.push(Part {
                kind,
                model: step.model.map(Text::owned),
                usage,
            });
        };
        top.iterations
            .iter()
            .filter(|step| step.is("advisor_message"))
            .for_each(|step| add(ResponseKind::Advisor, step));
        top.iterations
            .iter()
            .filter(|step| step.is("compaction"))
            .for_each(|step| add(ResponseKind::Compaction, step));
        // One that was refused before any output is not billed.
        let billed = attempts
            .iter()
            .filter(|step| step.is_pass() && step.usage.output > 0);
        billed.for_each(|step| add(ResponseKind::Attempt, step));

        let passes: Vec<_> = own.iter().filter(|step| step.is_pass()).collect();
        let sum =
            |count: fn(&Usage) -> u64| passes.iter().map(|step| count(&step.usage)).sum::<u64>();
        if let [earlier @ .., _, _] = &passes[..]
            && (sum(Usage::prompt), sum(|usage| usage.output))
                == (top.usage.prompt(), top.usage.output)
        {
            passes[..=earlier.len()]
                .iter()
                .for_each(|step| add(ResponseKind::Attempt, step));
            let Usage {
                web_searches,
                tier,
                is_us_only,
                ..
            } = top.usage;
            billing.usage = Usage {
                web_searches,
                tier,
                is_us_only,
                ..passes[earlier.len() + 1].usage
            };
        }
        billing.ran_server_tool =
            top.has_fetched || top.usage.web_searches > 0 || !billing.parts.is_empty();
        billing
    }
}

impl<'a> Counts<'a> {
    fn is(&self, kind: &str) -> bool {
        self.kind.is_some_and(|own| own.is(kind))
    }

    fn is_pass(&self) -> bool {
        self.is("message") || self.is("fallback_message")
    }

    fn read(json: &mut Json<'a>, is_top: bool) -> Parsed<Self> {
        let (mut counts, mut written, mut for_an_hour) = (Self::default(), 0, 0);
        let usage = &mut counts.usage;
        each_field!(json {
            "input_tokens" => usage.input = json.count_or_zero()?,
            "output_tokens" => {
                let output = json.count()?;
                (usage.output, counts.has_output) = (output.unwrap_or(0), output.is_some());
            },
            "cache_read_input_tokens" => usage.cache_read = json.count_or_zero()?,
            "cache_creation_input_tokens" => written = json.count_or_zero()?,
            "cache_creation" => each_field!(json {
                "ephemeral_1h_input_tokens" => for_an_hour = json.count_or_zero()?,
            }),
            "server_tool_use" => each_field!(json {
                "web_search_requests" => usage.web_searches = json.count_or_zero()?,
                "web_fetch_requests" => counts.has_fetched = json.count_or_zero()? > 0,
            }),
            "speed" => usage.tier = if json.is("fast")? { Tier::Fast } else { Tier::Standard },
            "inference_geo" => usage.is_us_only = json.is("us")?,
            "type" => counts.kind = json.text()?,
            "model" => counts.model = json.text()?,
            "iterations" if is_top => json.each_item(|json| Self::read(json, false).map(|step| counts.iterations.push(step)))?,
        });
        usage.cache_write_1h = for_an_hour.min(written);
        usage.cache_write_5m = written - usage.cache_write_1h;
        Ok(counts)
    }
}
