package protocol

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (t topic) reassignments() *kmsg.ListPartitionReassignmentsRequest {
	return &kmsg.ListPartitionReassignmentsRequest{TimeoutMillis: 60_000, Topics: []kmsg.ListPartitionReassignmentsRequestTopic{{Topic: t.name, Partitions: []int32{0}}}}
}

func (t topic) logDirs(version int16) *kmsg.DescribeLogDirsRequest {
	return &kmsg.DescribeLogDirsRequest{Version: version, Topics: []kmsg.DescribeLogDirsRequestTopic{{Topic: t.name, Partitions: []int32{0, 5}}}}
}

func (t topic) moveToDir(version int16, dir string) *kmsg.AlterReplicaLogDirsRequest {
	return &kmsg.AlterReplicaLogDirsRequest{Version: version, Dirs: []kmsg.AlterReplicaLogDirsRequestDir{
		{Dir: dir, Topics: []kmsg.AlterReplicaLogDirsRequestDirTopic{{Topic: t.name, Partitions: []int32{0}}}},
	}}
}

func (s *session) awaitReassignment(t topic) {
	await(s, 1, t.reassignments(), func(r *kmsg.ListPartitionReassignmentsResponse) bool { return len(r.Topics) == 0 })
	s.showTopic(t.name)
}

func init() {
	add("replicas/elect-at-every-version", func(s *session) {
		t := s.replicatedTopic()
		for _, v := range s.versions(kmsg.ElectLeaders) {
			do(s, 1, at(v, t.elect(preferred, 0, 1)))
			do(s, 1, at(v, s.missingTopic().elect(preferred, 0)))
		}
	})
	add("replicas/elect-the-preferred", func(s *session) {
		t := s.replicatedTopic()
		do(s, 1, t.reassign(0, []int32{3, 2, 1}))
		s.showTopic(t.name)
		do(s, 1, t.elect(preferred, 0))
		s.showTopic(t.name)
	})
	add("replicas/elect-unclean-with-a-leader", func(s *session) { do(s, 1, s.topic().elect(unclean, 0)) })
	add("replicas/elect-in-an-unknown-way", func(s *session) { do(s, 1, s.topic().elect(7, 0)) })
	add("replicas/reassign-at-every-version", func(s *session) {
		t := s.topic()
		for _, v := range s.versions(kmsg.AlterPartitionAssignments) {
			do(s, 1, at(v, t.reassign(0, onlyFirst)))
			do(s, 1, at(v, s.missingTopic().reassign(0, onlyFirst)))
		}
	})
	add("replicas/reassign-moves-the-log", func(s *session) {
		t := s.filledTopic()
		do(s, 1, t.reassign(0, []int32{3}))
		s.awaitReassignment(t)
		do(s, 3, t.fetch(3))
		do(s, 1, t.fetch(3))
	})
	add("replicas/reassign-adds-a-replica", func(s *session) {
		t := s.topic()
		do(s, 1, t.reassign(0, []int32{2, 1}))
		s.awaitReassignment(t)
	})
	add("replicas/reassign-removes-a-replica", func(s *session) {
		t := s.replicatedTopic()
		do(s, 1, t.reassign(0, []int32{1, 3}))
		s.awaitReassignment(t)
	})
	add("replicas/reassign-refused", func(s *session) {
		t := s.topic()
		for _, replicas := range [][]int32{nil, {}, {1, 1}, {9}, {-1}} {
			do(s, 1, t.reassign(0, replicas))
		}
		do(s, 1, t.reassign(1, onlyFirst))
	})
	add("replicas/reassign-keeps-the-count", func(s *session) {
		do(s, 1, with(at(1, s.topic().reassign(0, everywhere)), func(r *kmsg.AlterPartitionAssignmentsRequest) { r.AllowReplicationFactorChange = false }))
	})
	add("replicas/list-no-reassignments", func(s *session) {
		do(s, 1, s.topic().reassignments())
		do(s, 1, s.missingTopic().reassignments())
		do(s, 1, &kmsg.ListPartitionReassignmentsRequest{TimeoutMillis: 60_000})
	})
	add("replicas/log-dirs-at-every-version", func(s *session) {
		t := s.filledTopic()
		for _, v := range s.versions(kmsg.DescribeLogDirs) {
			do(s, 1, t.logDirs(v))
		}
	})
	add("replicas/log-dirs-without-the-topic", func(s *session) {
		do(s, 2, s.topic().logDirs(4))
		do(s, 1, &kmsg.DescribeLogDirsRequest{Version: 4, Topics: []kmsg.DescribeLogDirsRequestTopic{}})
	})
	add("replicas/move-to-a-log-dir", func(s *session) {
		t := s.topic()
		dir := quietly(s, 1, t.logDirs(2)).Dirs[0].Dir
		for _, v := range s.versions(kmsg.AlterReplicaLogDirs) {
			do(s, 1, t.moveToDir(v, dir))
			do(s, 1, t.moveToDir(v, "/no/such/dir"))
			do(s, 1, s.missingTopic().moveToDir(v, dir))
		}
	})
}
