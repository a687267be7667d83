//! The types of plot. Each is a struct of its own options, which implements [`Plot`].

mod band;
mod bar;
mod boxes;
mod curves;
mod heatmap;
mod histogram;
mod scaling;
mod scatter;

use std::borrow::Cow;
use std::sync::LazyLock;

use anyhow::Result;
use indexmap::IndexMap;
use respline_stage::Invalid;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize};

use crate::options::Options;
use crate::scene::Scene;
use crate::split::{Needs, Split};

pub trait Plot {
    fn needs(&self) -> Needs<'_> {
        Needs::USUAL
    }

    /// Refuses options, its own or the common ones, and connected ports that it cannot honour.
    fn check(&self, _options: &Options, _ports: &[&str]) -> Result<(), Invalid> {
        Ok(())
    }

    /// Adds its marks to the panels of `scene`, which are those of `split`, and its legend.
    fn draw(&self, split: &Split, scene: &mut Scene) -> Result<()>;
}

macro_rules! plots {
    ($($name:literal => $module:ident::$plot:ident,)*) => {
        #[derive(Serialize, Deserialize)]
        #[serde(tag = "plot")]
        pub enum AnyPlot {
            $(#[serde(rename = $name)] $plot($module::$plot),)*
        }

        #[derive(Deserialize, JsonSchema)]
        enum Name {
            $(#[serde(rename = $name)] $plot,)*
        }

        impl AnyPlot {
            /// Takes `plot` and that plot's own options from `map`, and passes over the other keys.
            pub fn parse<'de, D: Deserializer<'de> + Copy>(map: D) -> Result<Self, D::Error> {
                match Choice::deserialize(map)?.plot {
                    $(Name::$plot => Deserialize::deserialize(map).map(Self::$plot),)*
                }
            }

            pub fn get(&self) -> &dyn Plot {
                match self {
                    $(Self::$plot(plot) => plot,)*
                }
            }

            fn name(&self) -> &'static str {
                match self {
                    $(Self::$plot(_) => $name,)*
                }
            }

            fn schemas(generator: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
                vec![$(($name, generator.subschema_for::<$module::$plot>()),)*]
            }
        }
    };
}

plots! {
    "scaling" => scaling::Scaling,
    "curves" => curves::Curves,
    "fits" => curves::Fits,
    "band" => band::Band,
    "bar" => bar::Bar,
    "box" => boxes::Boxes,
    "histogram" => histogram::Histogram,
    "scatter" => scatter::Scatter,
    "heatmap" => heatmap::Heatmap,
}

#[derive(Deserialize, JsonSchema)]
struct Choice {
    /// The type of plot.
    plot: Name,
}

/// An option that only some plots take. Where several do, it means the same to each.
struct OwnOption {
    schema: serde_json::Value,
    plots: Vec<&'static str>,
}

static OWN_OPTIONS: LazyLock<IndexMap<String, OwnOption>> = LazyLock::new(|| {
    let settings = SchemaSettings::default().with(|it| it.inline_subschemas = true);
    let mut options = IndexMap::new();
    for (plot, schema) in AnyPlot::schemas(&mut settings.into_generator()) {
        let properties = schema.as_value()["properties"].as_object();
        for (name, schema) in properties.into_iter().flatten() {
            let option = options.entry(name.clone()).or_insert(OwnOption {
                schema: schema.clone(),
                plots: Vec::new(),
            });
            option.plots.push(plot);
        }
    }
    options
});

impl OwnOption {
    /// The plots that take it, in words.
    fn takers(&self) -> String {
        format!("`{}`", self.plots.join("` and `"))
    }
}

impl AnyPlot {
    /// `given` are the names to which the user gave a value.
    pub fn refuse_options_of_others(&self, given: &[String]) -> Result<(), Invalid> {
        let plot = self.name();
        for (name, option) in OWN_OPTIONS.iter().filter(|(name, _)| given.contains(name)) {
            let message = format!("this is for {}, and not for `{plot}`", option.takers());
            Invalid::when(!option.plots.contains(&plot), name, message)?;
        }
        Ok(())
    }
}

/// One map with the options of all plots, each of which says whose it is.
impl JsonSchema for AnyPlot {
    fn schema_name() -> Cow<'static, str> {
        "Plot".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut all = Choice::json_schema(generator).to_value();
        for (name, option) in OWN_OPTIONS.iter() {
            let meaning = option.schema["description"].as_str().unwrap_or_default();
            let property = &mut all["properties"][name];
            property.clone_from(&option.schema);
            property["description"] = format!("For {}. {meaning}", option.takers()).into();
        }
        Schema::try_from(all).expect("it is a map")
    }
}
