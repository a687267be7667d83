use respline_table::statistics::{deviation, half_width, holm, mean, quantile, two_sided_p};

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

/// From `2 * scipy.stats.t.sf(t, freedom)`, in SciPy 1.17.1.
#[test]
fn p_values_match_scipy_in_the_tails_and_at_any_size() {
    for (t, freedom, expected) in [
        (0.001, 3.0, 9.992_648_950e-1),
        (2.0, 1.0, 2.951_672_353e-1),
        (-2.5, 1.3, 1.932_807_672e-1),
        (30.0, 7.5, 4.374_733_410e-9),
        (1.7, 999.0, 8.944_219_822e-2),
        (0.01, 1e6, 9.920_212_894e-1),
        (1.7, 1e6, 8.913_123_649e-2),
        (3.0, 1e7, 2.699_802_711e-3),
        (12.0, 1e5, 3.744_505_812e-33),
    ] {
        let p = two_sided_p(t, freedom).unwrap();
        assert!((p / expected - 1.0).abs() < 1e-6, "{t}, {freedom}: {p}");
    }
}

#[test]
fn holms_correction_keeps_the_order_and_stays_a_chance() {
    let p_values = [Some(0.3125), None, Some(0.0625), Some(0.25), Some(0.875)];
    let expected = [Some(0.75), None, Some(0.25), Some(0.75), Some(0.875)];
    assert_eq!(holm(&p_values), expected);
    assert_eq!(holm(&[Some(0.75), Some(0.625)]), [Some(1.0); 2]);
}
