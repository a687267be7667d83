use respline_table::statistics::{deviation, half_width, mean, quantile};

#[test]
fn students_t_matches_scipy_on_both_sides_of_the_switch() {
    for (freedom, expected) in [
        (1000.0, 1.962_339_081),
        (1001.0, 1.962_336_705),
        (1e6, 1.959_966_357),
    ] {
        assert!(
            (half_width(1.0, freedom).unwrap() - expected).abs() < 2e-8,
            "{freedom}"
        );
    }
}

#[test]
fn quantiles_match_numpy() {
    for (share, expected) in [(0.0, 1.0), (0.1, 1.4), (0.5, 4.0), (0.9, 12.8), (1.0, 16.0)] {
        assert!((quantile(&[1.0, 2.0, 4.0, 8.0, 16.0], share).unwrap() - expected).abs() < 1e-12);
    }
    assert_eq!(quantile(&[], 0.5), None);
}

#[test]
fn the_ends_of_the_range_neither_overflow_nor_vanish() {
    assert_eq!(mean(&[f64::MAX; 2]), Some(f64::MAX));
    for unit in [1e-300, 1.0, 1e300] {
        assert!((deviation(&[unit, 2.0 * unit, 3.0 * unit]).unwrap() / unit - 1.0).abs() < 1e-15);
    }
}
