package config

// LogDirs returns a broker's log directories.
func (l Levels) LogDirs() []string {
	if dirs := l.BrokerValue("log.dirs").List(); len(dirs) > 0 {
		return dirs
	}
	return l.BrokerValue("log.dir").List()
}
