//! Parameter types that several kinds share.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use respline_stage::{Amount, Count, Positive};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeOwned, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

const MAX_VALUES: usize = 10_000;
/// Of a table that has a row for each combination of several sweeps.
pub const MAX_ROWS: f64 = 100_000.0;

/// A number of samples, features or dimensions.
pub type Size = Count<1, 1_000_000>;
/// Below 5, the Gegenbauer series of an activation with a kink converges too slowly.
pub type Dimension = Count<5, 1_000_000>;

pub fn one() -> Amount {
    Amount(1.0)
}

/// A value that can be swept.
pub trait Level: DeserializeOwned + Copy {
    fn near(value: f64) -> Self;
    fn value(self) -> f64;
}

impl<const MIN: u64, const MAX: u64> Level for Count<MIN, MAX> {
    fn near(value: f64) -> Self {
        Self(value.round() as u64)
    }

    fn value(self) -> f64 {
        self.0 as f64
    }
}

impl Level for Amount {
    fn near(value: f64) -> Self {
        Self(value)
    }

    fn value(self) -> f64 {
        self.0
    }
}

impl Level for Positive {
    fn near(value: f64) -> Self {
        Self(value)
    }

    fn value(self) -> f64 {
        self.0
    }
}

/// Increasing, distinct values, and at least one. It is written as a value, as `{from, to, count}` for log-spaced
/// ones, or as a list of these.
#[derive(Clone, Debug, Serialize)]
pub struct Sweep<T>(Vec<T>);

impl<T: Level> Sweep<T> {
    pub fn of(value: T) -> Self {
        Self(vec![value])
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = f64> + '_ {
        self.0.iter().map(|level| level.value())
    }

    pub fn sizes(&self) -> impl ExactSizeIterator<Item = usize> + '_ {
        self.values().map(|value| value as usize)
    }

    pub fn count(&self) -> f64 {
        self.0.len() as f64
    }

    pub fn largest(&self) -> f64 {
        self.0[self.0.len() - 1].value()
    }

    /// With each value rounded to a whole number.
    pub fn whole(&self) -> Vec<usize> {
        let mut sizes = Vec::from_iter(self.values().map(|value| value.round() as usize));
        sizes.dedup();
        sizes
    }

    fn tidy<E: de::Error>(mut levels: Vec<T>) -> Result<Self, E> {
        levels.sort_by(|a, b| a.value().total_cmp(&b.value()));
        levels.dedup_by_key(|level| level.value());
        if levels.is_empty() {
            Err(E::custom("needs at least one value"))
        } else {
            Ok(Self(levels))
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Span<T> {
    from: T,
    to: T,
    count: Count<2, { MAX_VALUES as u64 }>,
}

impl<'de, T: Level> Deserialize<'de> for Sweep<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SweepVisitor(PhantomData))
    }
}

struct SweepVisitor<T>(PhantomData<T>);

macro_rules! visit_one {
    ($($method:ident: $scalar:ty),*) => {$(
        fn $method<E: de::Error>(self, value: $scalar) -> Result<Sweep<T>, E> {
            T::deserialize(value.into_deserializer()).map(Sweep::of)
        }
    )*};
}

impl<'de, T: Level> Visitor<'de> for SweepVisitor<T> {
    type Value = Sweep<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number, `{from, to, count}`, or a list of these")
    }

    visit_one!(visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Sweep<T>, A::Error> {
        let mut levels = Vec::new();
        while let Some(Sweep::<T>(more)) = items.next_element()? {
            levels.extend(more);
            if levels.len() > MAX_VALUES {
                return Err(de::Error::custom(format!(
                    "has more values than the limit of {MAX_VALUES}"
                )));
            }
        }
        Sweep::tidy(levels)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, fields: A) -> Result<Sweep<T>, A::Error> {
        let Span::<T> { from, to, count } = Span::deserialize(MapAccessDeserializer::new(fields))?;
        let (low, high) = (from.value(), to.value());
        if !(0.0 < low && low <= high && high.is_finite()) {
            return Err(de::Error::custom(
                "`from` and `to` must be numbers above 0, the smaller first",
            ));
        }
        let between = (1..count.0 - 1).map(|i| {
            let value = libm::exp(
                libm::log(low)
                    + (libm::log(high) - libm::log(low)) * i as f64 / (count.0 - 1) as f64,
            );
            // Rounding makes the middle of 0.1 and 10 exactly 1, so that `where` finds it.
            T::near(format!("{value:.11e}").parse().unwrap_or(value))
        });
        Sweep::tidy([from, to].into_iter().chain(between).collect())
    }
}

impl<T: JsonSchema> JsonSchema for Sweep<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Sweep{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<T>(), {"type": "object"}, {"type": "array"}]})
    }
}
