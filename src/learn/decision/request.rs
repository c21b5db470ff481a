//! How a request asks for decisions, and what can be refused of that.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::loss::{Costs, Loss};
use super::{Decider, Way};
use crate::error::{Error, Result, Warning, listed, quoted};
use crate::learn::{ByClass, ClassName, class_text, find_class};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    MinError,
    MinRisk,
    Threshold,
    Minimax,
    NeymanPearson,
}

/// How a classifier's probabilities become a class.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct Decision {
    #[serde(flatten)]
    pub terms: Terms,
    /// For `neyman_pearson`: the most false alarms, as a share of the rows that are not `positive`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    pub alpha: Option<f64>,
    /// For `neyman_pearson`: the chance that the rate on new rows is within `alpha`. Default: 0.9.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0.5), extend("exclusiveMaximum" = 1))]
    pub confidence: Option<f64>,
    /// For `minimax` and `neyman_pearson`: the share of the training rows that set the rule, and that the fit
    /// does not see. Default: from 0.5 of few rows to 0.1 of many.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    pub fraction: Option<f64>,
}

/// The part of a decision that needs no training, so that any prediction can change it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(inline)]
pub struct Terms {
    /// Default: the one that the other fields suggest, or else `min_error`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<Rule>,
    /// For each true class, the cost of missing it, or of each decision: `loss[true][decided]`. Default: 1 for any error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loss: Option<ByClass<Costs>>,
    /// For `min_risk`: the cost of deciding nothing. A row whose least risk is higher gets a null prediction.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1e100))]
    pub reject: Option<f64>,
    /// The class that counts as an alarm. Default: the second of two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub positive: Option<ClassName>,
    /// `positive` is decided from this probability on.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 1))]
    pub threshold: Option<f64>,
}

impl Terms {
    /// None if the request said nothing.
    pub fn asked(self) -> Option<Decision> {
        let Self { rule, loss, reject, positive, threshold } = &self;
        let says_more = loss.is_some() || positive.is_some() || reject.or(*threshold).is_some();
        (rule.is_some() || says_more).then(|| Decision { terms: self, ..Decision::default() })
    }
}

fn refusal(field: &str, detail: impl Into<String>) -> Error {
    Error::invalid(&format!("/decision/{field}"), detail)
}

impl Decision {
    /// The rule that was named, or that a field implies. None if nothing points to one.
    fn named_rule(&self) -> Option<Rule> {
        let Terms { rule, loss, reject, threshold, .. } = &self.terms;
        rule.or(self.alpha.or(self.confidence).map(|_| Rule::NeymanPearson))
            .or(threshold.map(|_| Rule::Threshold))
            .or((loss.is_some() || reject.is_some()).then_some(Rule::MinRisk))
    }

    pub fn rule(&self) -> Rule {
        self.named_rule().unwrap_or(Rule::MinError)
    }

    pub fn needs_held_out_rows(&self) -> bool {
        matches!(self.rule(), Rule::Minimax | Rule::NeymanPearson)
    }

    fn check_fields(&self) -> Result<()> {
        use Rule::{MinRisk, Minimax, NeymanPearson, Threshold};
        let rule = self.rule();
        let fields: [(_, _, &[Rule], _); 5] = [
            ("reject", self.terms.reject, &[MinRisk], false),
            ("threshold", self.terms.threshold, &[Threshold], true),
            ("alpha", self.alpha, &[NeymanPearson], true),
            ("confidence", self.confidence, &[NeymanPearson], false),
            ("fraction", self.fraction, &[Minimax, NeymanPearson], false),
        ];
        for (field, value, rules, is_needed) in fields {
            if value.is_some() && !rules.contains(&rule) {
                let rules = listed(rules.iter().map(|rule| class_text(&json!(rule))));
                return Err(refusal(
                    field,
                    format!(
                        "`{field}` goes only with the `rule` {rules}. Remove it, or change `rule`."
                    ),
                ));
            }
            if value.is_none() && is_needed && rules.contains(&rule) {
                return Err(refusal(
                    field,
                    format!("The rule {} needs `{field}`, a number from 0 to 1.", json!(rule)),
                ));
            }
        }
        Ok(())
    }

    fn positive(
        &self,
        classes: &[Value],
        usual: Option<usize>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<usize>> {
        if let Some(ClassName(name)) = &self.terms.positive {
            return find_class(classes, &class_text(name), "/decision/positive").map(Some);
        }
        if usual.is_some() || !matches!(self.rule(), Rule::Threshold | Rule::NeymanPearson) {
            return Ok(usual);
        }
        // In `fault` and `ok`, the order of the alphabet says nothing of which is the alarm.
        match classes {
            [_, Value::Bool(_) | Value::Number(_)] => {}
            [_, Value::String(second)]
                if ["yes", "positive"].contains(&&*second.to_lowercase()) => {}
            _ => {
                let names = listed(classes.iter().map(class_text));
                return Err(refusal(
                    "positive",
                    format!("Name the `positive` class, which counts as an alarm: one of {names}."),
                ));
            }
        }
        let message =
            format!("{} is taken as the `positive` class.", quoted(&class_text(&classes[1])));
        warnings.push(Warning::new("positive_assumed", message));
        Ok(Some(1))
    }

    /// The decider, as far as it is known without rows. `usual` has what the request leaves out.
    pub fn decider(
        &self,
        classes: &[Value],
        usual: &Decider,
        warnings: &mut Vec<Warning>,
    ) -> Result<Decider> {
        self.check_fields()?;
        let loss = self.terms.loss.as_ref().map(|loss| Loss::read(loss, classes)).transpose()?;
        let way = match (self.named_rule(), self.terms.threshold) {
            (None, _) => usual.way.clone(),
            (_, Some(threshold)) => Way::Threshold(threshold),
            (Some(Rule::MinRisk), _) => {
                Way::LeastRisk { reject: self.terms.reject.or(usual.reject()) }
            }
            _ => Way::Likeliest,
        };
        let positive = self.positive(classes, usual.positive, warnings)?;
        Ok(Decider { way, loss: loss.unwrap_or_else(|| usual.loss.clone()), positive })
    }

    /// What a prediction or an evaluation makes of a model's `own` decider.
    pub fn overriding(
        &self,
        classes: &[Value],
        own: &Decider,
        warnings: &mut Vec<Warning>,
    ) -> Result<Decider> {
        let Terms { rule, reject, threshold, .. } = self.terms;
        if rule == Some(own.rule())
            && [reject, threshold, self.alpha, self.confidence, self.fraction] == [None; 5]
        {
            // The model's own rule, perhaps priced anew. Only the least risk moves with its loss.
            let loss =
                self.terms.loss.as_ref().map(|loss| Loss::read(loss, classes)).transpose()?;
            let positive = Self {
                terms: Terms { positive: self.terms.positive.clone(), ..Terms::default() },
                ..Self::default()
            };
            return Ok(Decider {
                loss: loss.unwrap_or_else(|| own.loss.clone()),
                ..positive.overriding(classes, own, warnings)?
            });
        }
        if self.needs_held_out_rows() {
            let detail = format!(
                "The rule {} is set in training, on rows held out for it. Train with this `decision`, or send a `threshold` or a `loss`.",
                json!(self.rule())
            );
            return Err(refusal("rule", detail));
        }
        let decider = self.decider(classes, own, warnings)?;
        if decider.positive != own.positive
            && self.named_rule().is_none()
            && matches!(own.way, Way::Threshold(_) | Way::Odds(_))
        {
            return Err(refusal(
                "positive",
                "The model's threshold is for another `positive` class. Send a `threshold` too.",
            ));
        }
        Ok(decider)
    }

    /// As a model shows it.
    pub fn resolved(&self, classes: &[Value], decider: &Decider) -> Self {
        let positive = decider.positive.map(|class| ClassName(classes[class].clone()));
        Self {
            terms: Terms { rule: Some(self.rule()), positive, ..self.terms.clone() },
            ..self.clone()
        }
    }
}
