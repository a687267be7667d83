mod digits;

use respline_stage::{Context, Input, Inputs, Stage};
use serde_json::{Value, json};

use crate::density::Density;
use crate::sphere::length;
use crate::{Dataset, DatasetStage, Prior, Random};

fn dataset<S: Stage>(parameters: Value) -> Dataset {
    let stage: S = serde_json::from_value(parameters).unwrap();
    stage.check(&[]).unwrap();
    let outputs = stage.run(&Inputs::new(), &Context::default()).unwrap();
    let inputs = Inputs::new().with("data", Input::one(outputs));
    Dataset::read(&inputs, &Context::default()).unwrap()
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

#[test]
fn kinks_are_drawn_with_the_density_of_their_table() {
    let prior = Prior::Kinks(
        Density::new(
            vec![-2.0, -1.0, 0.0, 0.5, 1.0],
            vec![0.0, 4.0, 0.0, 0.0, 8.0],
        )
        .unwrap(),
    );
    let mut random = Random::new(0, 0);
    let units: Vec<[f64; 2]> = (0..200_000).map(|_| prior.sample(&mut random)).collect();
    for (end, mass) in [
        (-2.0, 0.0),
        (-1.5, 0.5),
        (-1.0, 2.0),
        (-0.5, 3.5),
        (0.25, 4.0),
        (0.75, 4.5),
        (1.0, 6.0),
    ] {
        for sign in [-1.0, 1.0] {
            let share = units
                .iter()
                .filter(|[w, b]| *w == sign && -b / w <= end)
                .count() as f64
                / 1e5;
            assert!((share - mass / 6.0).abs() < 0.01, "{share} below {end}");
        }
        assert!((prior.weighted(-3.0, end, &|_| 1.0) - mass / 6.0).abs() < 1e-14);
    }
}

#[test]
fn points_on_a_sphere_have_its_moments() {
    for d in [2, 3, 10] {
        let with = json!({"sphere": {"d": d, "radius": 2}, "formula": "x2^4", "points": 100_000});
        let data = dataset::<DatasetStage>(with);
        let x = data.x.all_numbers();
        assert!(x.chunks(d).all(|x| (length(x) - 2.0).abs() < 1e-14));
        assert!(mean(x.iter().copied()).abs() < 0.01);
        // E x⁴ = 3r⁴/(d(d + 2)).
        let fourth = mean(data.y.iter().copied());
        assert!((fourth * (d * (d + 2)) as f64 / 48.0 - 1.0).abs() < 0.03);
    }
}

#[test]
fn a_polynomial_on_a_sphere_of_any_radius_has_norm_one_and_its_degrees() {
    let polynomial = |degrees: Value, radius: f64| {
        let sphere = json!({"d": 3, "radius": radius});
        dataset::<DatasetStage>(json!({"sphere": sphere, "degrees": degrees, "points": 100_000})).y
    };
    let (linear, mixed) = (polynomial(json!(1), 1.0), polynomial(json!([1, 2]), 7.0));
    assert!((mean(mixed.iter().map(|y| y * y)) - 1.0).abs() < 0.02);
    // In three dimensions these are Legendre's polynomials, √3·t and √5·(3t² − 1)/2.
    for (linear, mixed) in linear.iter().zip(mixed) {
        let quadratic = 5.0_f64.sqrt() * (linear * linear - 1.0) / 2.0;
        assert!((mixed - (linear + quadratic) / 2.0_f64.sqrt()).abs() < 1e-12);
    }
}
