//! How a query string filters and sorts datasets and models.

use schemars::JsonSchema;
use serde::Deserialize;

use super::extract::Paging;
use crate::checked::with_commas;
use crate::error::{Code, Error, Result, quoted, suggestion};
use crate::learn::metrics::Scores;
use crate::store::jobs::Status;
use crate::store::{Listing, SortKey};

const COMMON_KEYS: [(&str, SortKey); 4] = [
    ("created_at", SortKey::CreatedAt),
    ("name", SortKey::Name),
    ("description", SortKey::Description),
    ("tags", SortKey::Tags),
];

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct ItemQuery {
    /// Only the versions of this name.
    name: Option<String>,
    /// Only this user's. Default: your own, and those shared with you.
    owner: Option<String>,
    /// Only those with all these tags, which have commas between.
    tag: Option<String>,
    /// Only those whose name or description holds this text.
    search: Option<String>,
    /// `created_at`, `name`, `description` or `tags`; for models also `dataset` or a metric. A leading `-` puts the highest first. Default: `-created_at`.
    sort: Option<String>,
    #[serde(flatten)]
    pub paging: Paging,
}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct ModelQuery {
    #[serde(flatten)]
    pub items: ItemQuery,
    status: Option<Status>,
    algorithm: Option<String>,
    /// Only those trained on this dataset.
    pub dataset: Option<String>,
    /// Only those that have this test metric, such as `accuracy`. A model that is not supervised may use its training one.
    metric: Option<String>,
    /// The least value of the metric.
    min: Option<f64>,
    /// The greatest value of the metric.
    max: Option<f64>,
}

fn refusal(detail: String) -> Error {
    Error::new(Code::InvalidRequest, detail)
}

impl ItemQuery {
    pub fn listing(&self) -> Result<Listing> {
        self.listing_by(&COMMON_KEYS).map(|found| found.0)
    }

    /// Also gives the name of the key.
    fn listing_by<'a>(&self, keys: &[(&'a str, SortKey)]) -> Result<(Listing, &'a str)> {
        let sort = self.sort.as_deref().unwrap_or("-created_at");
        let wanted = sort.strip_prefix('-').unwrap_or(sort).trim();
        let &(name, key) = keys.iter().find(|key| key.0 == wanted).ok_or_else(|| {
            refusal(format!(
                "This list cannot be sorted by {}. {}",
                quoted(wanted),
                suggestion(wanted, keys.iter().map(|key| key.0))
            ))
        })?;
        let listing = Listing {
            name: self.name.clone(),
            owner: self.owner.clone(),
            tags: with_commas(self.tag.as_deref()).unwrap_or_default(),
            search: self.search.clone(),
            sort: key,
            is_ascending: !sort.starts_with('-'),
            ..Listing::default()
        };
        Ok((listing, name))
    }
}

impl ModelQuery {
    pub fn listing(&self) -> Result<Listing> {
        let metrics = Scores::names().iter().map(|name| (name.as_str(), SortKey::Metric));
        let (listing, key) = self.items.listing_by(&Vec::from_iter(
            COMMON_KEYS.into_iter().chain([("dataset", SortKey::Dataset)]).chain(metrics),
        ))?;
        let metric =
            match (self.metric.as_deref(), (listing.sort == SortKey::Metric).then_some(key)) {
                (Some(name), _) if !Scores::names().iter().any(|known| known == name) => {
                    return Err(refusal(format!(
                        "There is no metric {}. {}",
                        quoted(name),
                        suggestion(name, Scores::names())
                    )));
                }
                (Some(filtered), Some(sorted)) if filtered != sorted => {
                    return Err(refusal(
                        "`metric` and `sort` name different metrics. Use one for both.".to_owned(),
                    ));
                }
                (None, None) if self.min.or(self.max).is_some() => {
                    return Err(refusal(
                        "`min` and `max` bound a `metric`. Name one, such as `metric=accuracy`."
                            .to_owned(),
                    ));
                }
                (filtered, sorted) => filtered.or(sorted).map(str::to_owned),
            };
        Ok(Listing {
            status: self.status,
            algorithm: self.algorithm.clone(),
            metric,
            bounds: [self.min, self.max],
            ..listing
        })
    }
}
