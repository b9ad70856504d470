package config

// clientMetricsSettings holds the settings of a client metrics subscription, sorted by name.
var clientMetricsSettings = []Setting{
	{Name: "interval.ms", Type: Int, Default: "300000", Min: "100", Max: "3600000"},
	{Name: "match", Type: List},
	{Name: "metrics", Type: List},
}
