package parse

import "slices"

// A row is one wording of a message. The holes of its template are {group},
// {member}, {members}, {instance}, {client}, {host}, {generation}, {assignor},
// {partitions}, {count}, {hash}, {reason},
// which is looked up among the reasons, and {_} for anything else.
type row struct {
	kind     Kind
	why      Why // unless the reason says more
	template string
	// needs names a field without which the words are too common to trust.
	needs string
	// echo marks words that may only repeat what the client has said in others.
	echo bool
}

// rows lists every known message. Where several match a line, the first counts.
func rows() []row {
	return slices.Concat(settingRows(), brokerRows(), pythonRows(), librdkafkaRows(), saramaRows(), javaRows(), kafkaGoRows(), kafkaJSRows(), franzRows(),
		echoRows())
}

// echoRows has what frameworks, exceptions and a client's lesser lines say. It counts where the client's own line is missing.
func echoRows() []row {
	all := []row{
		{kind: Revoked, template: "ListenerContainer: partitions revoked: {partitions}"},
		{kind: Assigned, template: "ListenerContainer: partitions assigned: {partitions}"},
		{kind: Revoked, template: "{group}: partitions revoked: {partitions}"},
		{kind: Assigned, template: "{group}: partitions assigned: {partitions}"},
		{kind: Lost, template: "{group}: partitions lost: {partitions}"},
		{kind: Revoked, template: "partitions revoked:{_}[{partitions}"},
		{kind: Assigned, template: "partitions assigned:{_}[{partitions}"},
		{kind: Stopped, template: ": Consumer stopped"},
		{kind: Trouble, why: Fenced, template: "'group.instance.id' has been fenced"},
		{kind: Trouble, why: Fenced, template: "Stopping container due to fencing"},

		{kind: Trouble, why: Evicted, template: "Detected that the thread is being fenced"},
		{kind: Lost, template: ": partitions {partitions} lost due to missed rebalance"},
		{kind: Rejoining, template: "State transition from RUNNING to PARTITIONS_REVOKED"},
		{kind: Rejoining, template: "Triggering the followup rebalance"},

		{kind: Manual, template: "Failed to commit consumer offsets for checkpoint"}, // Flink
		{kind: Manual, template: "Committing offsets to Kafka failed. This does not compromise"},

		{kind: Joined, template: "Finished assignment for group at generation {generation}"},
		{kind: Rejoining, template: "] Updating assignment with"},
		{kind: Rejoining, template: "Reconciling assignment with local epoch"},
		{kind: Trouble, why: PollTimeout, template: "max.poll.interval.ms, exceeded approximately by"},
		{kind: Trouble, why: PollTimeout, template: "Member {member} with epoch {_} to STALE"},

		// This one blames max.poll.interval.ms whatever the reason was.
		{kind: CommitFailed, why: Evicted, template: "Commit cannot be completed since the group has already rebalanced"},
		{kind: CommitFailed, why: Evicted, template: "cannot be completed since the consumer is not part of an active group"},
		{kind: CommitFailed, why: Bystander, template: "cannot be completed since the consumer is undergoing a rebalance"},
		{kind: Rejoining, why: NewMember, template: "MemberIdRequiredException: The group member needs"},
		{kind: Trouble, why: Fenced, template: "since another consumer with the same group.instance.id has registered"},
		// librdkafka hands this error to the application at its next poll.
		{kind: Trouble, why: PollTimeout, template: "Application maximum poll interval ("},
	}
	for i := range all {
		all[i].echo = true
	}
	return all
}

func brokerRows() []row {
	return []row{
		{kind: Preparing, template: "Preparing to rebalance group {group} in state {_} with old generation {generation} {_}reason: {reason}"},
		{kind: Preparing, template: "Preparing to rebalance group {group} in state {_} with old generation {generation}"},
		{kind: Preparing, template: "Preparing to rebalance group {group} with old generation {generation}"},
		{kind: Preparing, template: "Preparing to rebalance the group {_}old generation {generation} {_}reason: {reason}"},
		{kind: Stabilized, template: "Stabilized group {group} generation {generation}"},
		{kind: Completed, template: "Assignment received from leader {_}for group {group} for generation {generation}"},
		{kind: Emptied, template: "Group {group} with generation {generation} is now empty"},
		{kind: Changed, why: SessionTimeout, template: "Member {member} in group {group} has failed, removing it from the group"},
		{kind: Changed, why: Left, template: "member.id {member}] in group {group} has left, removing it from the group"},
		{kind: Changed, why: Left, template: "Member {member} in group {group} has left, removing it from the group"},
		{kind: Changed, why: Left, template: "MemberMetadata(memberId={member}, groupInstanceId={instance}, clientId={client}, clientHost={host}, {_} has left group {group} through explicit{reason}"},
		{kind: Changed, why: Left, template: "Static member {member} with instance id {instance} has left group through explicit{reason}"},
		{kind: Changed, why: Left, template: "Dynamic member {member} has left group through explicit{reason}"},
		{kind: Changed, why: Left, template: "] Member {member} has left group through explicit{reason}"},
		{kind: Changed, why: Removed, template: "Group {group} remove{_} dynamic members who haven't joined: {members}"},
		{kind: Changed, why: Replaced, template: "groupInstanceId={instance} and unknown member id joins group {group} in {_} state. Replacing previously mapped member"},
		{kind: Changed, why: NewMember, template: "Pending dynamic member with id {member} joins group {group} in "},
		{kind: Changed, why: Fenced, template: "given member.id {member} is identified as a known static member {instance}, but not matching"},
		{kind: Changed, why: Fenced, template: "Request memberId={member} for static member with groupInstanceId={instance} is fenced by"},
		{kind: Loaded, template: "Loading group metadata for {group} with generation {generation}"},
		{kind: Loaded, template: "Loaded classic group {group} with "},
		{kind: Loaded, template: "Loaded consumer group {group} with "},

		// KIP-848, whose wording streams and share groups follow.
		{kind: EpochBumped, template: "Bumped group epoch to {generation} with metadata hash {hash}"},
		{kind: EpochBumped, template: "Bumped group epoch to {generation}"},
		{kind: EpochBumped, template: "Bumped streams group epoch to {generation}"},
		{kind: Changed, why: Replaced, template: "with instance id {instance} re-joins the {_} Created a new member {member} to replace"},
		{kind: Changed, why: Replaced, template: "Static member {member} with instance id {instance} temporarily left the "},
		{kind: Changed, why: NewMember, template: "Static member {member} with instance id {instance} joins the "},
		{kind: Changed, why: Left, template: "Static member {member} with instance id {instance} left the "},
		{kind: Changed, why: NewMember, template: "Member {member} joins the consumer group"},
		{kind: Changed, why: NewMember, template: "Member joins the streams group"},
		{kind: Changed, why: Left, template: "Member {member} left the consumer group"},
		{kind: Changed, why: Left, template: "Member {member} left the streams group"},
		{kind: Changed, why: Removed, template: "ember {member} fenced from the group because {reason}"},
		{kind: Changed, why: Fenced, template: "] Static member {member} with instance id {instance} is fenced by existing member"},
		{kind: Changed, why: Fenced, template: "] Static member {member} with instance id {instance} cannot join the group because the instance id"},
		{kind: Changed, why: Subscription, template: "Member {member} updated its subscribed "},
		{kind: Changed, why: Metadata, template: "Computed new subscription metadata"},
		{kind: Changed, why: Metadata, template: "Computed new metadata hash"},
	}
}

// javaRows also serves Spring Kafka, Connect and Streams.
func javaRows() []row {
	return []row{
		{kind: Leaving, why: Left, template: "Member {member} sending LeaveGroup request to coordinator{reason}"},
		{kind: Leaving, why: Left, template: "Sending LeaveGroup request to coordinator"},
		{kind: Trouble, why: PollTimeout, template: "onsumer poll timeout has expired"},
		{kind: Trouble, why: PollTimeout, template: "worker poll timeout has expired"},
		// Any consumer says this as it closes, even one that never joined.
		{kind: Trouble, template: "due to: consumer pro-actively leaving the group"},
		{kind: Rejoining, template: "Request joining group due to: {reason}"},
		{kind: Trouble, template: "Resetting generation {_}due to: {reason}"},
		{kind: Rejoining, why: Bystander, template: "heartbeat failed since group is rebalancing"},
		{kind: Rejoining, why: Bystander, template: "heartbeat failed for group {group} since it is rebalancing"},
		{kind: Rejoining, why: Metadata, template: "the assignment metadata has changed"},
		{kind: Rejoining, why: Subscription, template: "since the subscription has changed"},
		{kind: Rejoining, why: FollowUp, template: "Need to revoke partitions"},
		{kind: Rejoining, template: "(Re-)joining group"},
		{kind: Rejoining, template: "] Rebalance started", needs: "group"},
		{kind: Rejoining, template: "] Rebalance failed.", needs: "group"},
		{kind: Joined, template: "joined group with generation Generation{_}generationId={generation}, memberId='{member}', protocol='{assignor}'"},
		{kind: Joined, template: "Successfully joined group with generation {generation}"},
		{kind: Joined, template: "joined group with generation Generation{_}generationId={generation}"}, // cut short
		{kind: Synced, template: "synced group in generation Generation{_}generationId={generation}, memberId='{member}', protocol='{assignor}'"},
		{kind: Synced, template: "synced group in generation Generation{_}generationId={generation}"},
		{kind: Synced, template: "Joined group at generation {generation}"},
		{kind: Rejoining, template: "Join group failed with {reason}"},
		{kind: Rejoining, template: "JoinGroup failed{reason}"},
		{kind: Rejoining, template: "SyncGroup failed{reason}"},
		{kind: Revoked, template: "Revoking previously assigned partitions{partitions}"},
		{kind: Revoked, template: "Revoke previously assigned partitions{partitions}"},
		{kind: Assigned, template: "Setting newly assigned partitions{partitions}"},
		{kind: Assigned, template: "Adding newly assigned partitions{partitions}"},
		{kind: Lost, template: "Lost previously assigned partitions{partitions}"},
		{kind: Trouble, why: Evicted, template: "Giving away all assigned partitions as lost"},
		{kind: Trouble, why: Silence, template: "session timed out without receiving a heartbeat response"},
		{kind: Trouble, why: Evicted, template: "Attempt to heartbeat failed for since member id {member} is not valid"},
		{kind: Trouble, why: Evicted, template: "Attempt to heartbeat failed since member id {member} is not valid"},
		{kind: Trouble, why: Evicted, template: "Attempt to heartbeat failed since generation {_} is not current"},
		{kind: Trouble, why: Evicted, template: " failed due to {reason}, resetting generation"},
		{kind: Trouble, why: Coordinator, template: "Group coordinator {_} is unavailable or invalid"},
		{kind: Trouble, why: Coordinator, template: "coordinator {_} is either not started or not valid"},
		{kind: Trouble, why: Fenced, template: "group.instance.id gets fenced"},
		{kind: Trouble, why: Fenced, template: "Caught fenced group.instance.id"},
		{kind: Trouble, why: Fenced, template: " due to group instance id {instance} fenced"},
		// An unknown member is no news here: a consumer that assigns its own partitions is told the same.
		{kind: CommitFailed, why: Bystander, template: "Offset commit failed on partition {_}The group is rebalancing"},
		{kind: CommitFailed, template: "Offset commit failed on partition"},
		{kind: CommitFailed, template: "uto-commit of offsets {_}failed{reason}"},
		{kind: CommitFailed, template: "Offset commit with offsets {_} failed{reason}"},
		{kind: CommitFailed, template: "OffsetCommit failed"},
		{kind: CommitFailed, template: "Failing OffsetCommit request since{reason}"},
		{kind: OutOfRange, template: "is out of range for partition {_}resetting offset"},
		{kind: Subscribed, template: "Subscribed to topic(s): ", needs: "group"},
		{kind: Subscribed, template: "Subscribed to pattern", needs: "group"},
		{kind: Manual, template: "Subscribed to partition(s)", needs: "group"},
		{kind: Manual, template: "Assigned to partition(s)", needs: "group"},

		{kind: Transition, why: NewMember, template: "Member {member} with epoch {generation} transitioned from {_} to JOINING"},
		{kind: Transition, why: Bystander, template: "Member {member} with epoch {generation} transitioned from {_} to RECONCILING"},
		{kind: Transition, why: Left, template: "Member {member} with epoch {generation} transitioned from {_} to LEAVING"},
		{kind: Transition, why: Evicted, template: "Member {member} with epoch {generation} transitioned from {_} to FENCED"},
		{kind: Transition, template: "Member {member} with epoch {generation} transitioned from {_} to STABLE"},
		{kind: Trouble, why: Evicted, template: "Request failed for member {member} because epoch {_} is fenced"},
		{kind: Trouble, why: Evicted, template: "Request failed because member {member} is unknown"},
		{kind: Trouble, why: Fenced, template: "Request failed because instance id {instance} is fenced"},
		{kind: Trouble, why: Fenced, template: "failed due to unreleased instance id"},
		{kind: Trouble, why: Fenced, template: "failed due to fenced instance id"},
		{kind: Trouble, why: Coordinator, template: "failed because the group coordinator "},

		{kind: CommitFailed, template: "Commit failed for {_}OffsetAndMetadata"},
		{kind: CommitFailed, template: "partition(s) lost during rebalance"},
	}
}

func librdkafkaRows() []row {
	return []row{
		{kind: Lost, template: `Group "{group}": current assignment of {count} partition(s) lost: {reason}`}, // with debug
		{kind: Leaving, why: PollTimeout, template: "Application maximum poll interval ({_}: leaving group"},
		{kind: Rejoining, why: SessionTimeout, template: "Consumer group session timed out"},
		{kind: CommitFailed, template: "Offset commit ({_}) failed for {reason}"},
		{kind: Trouble, why: Fenced, template: "Static consumer fenced by other consumer"},
		{kind: OutOfRange, template: "offset reset (at {_}Offset out of range"},
		{kind: Trouble, template: "ConsumerGroupHeartbeat failed{reason}"},

		// With debug=cgrp, and some with debug=consumer.
		{kind: Subscribed, template: `Group "{group}": subscribe to new subscription of `},
		{kind: Rejoining, why: Metadata, template: `Group "{group}": subscription updated from metadata change`},
		{kind: Rejoining, why: Subscription, template: `Group "{group}": modifying subscription of size`},
		{kind: Leaving, why: Closed, template: `Terminating group "{group}" in state`},
		{kind: Leaving, why: Left, template: `Group "{group}": leave (in state`},
		{kind: Rejoining, template: `Group "{group}" is rebalancing ({_} assigned partition(s){reason}`},
		{kind: Rejoining, template: `Group "{group}" initiating rebalance ({_} assigned partition(s){reason}`},
		{kind: Rejoining, template: `Group "{group}" is rebalancing in state {reason}`},
		{kind: Rejoining, template: `Group "{group}": delegating revoke of {reason}`},
		{kind: Rejoining, template: `Group "{group}" changed join state {_} -> wait-join`},
		{kind: Rejoining, template: `Group "{group}": Rejoining group{reason}`},
		{kind: Rejoining, why: NewMember, template: `Joining group "{group}" with {_} subscribed topic(s) and member id ""`},
		{kind: Rejoining, template: `Joining group "{group}" with {_} subscribed topic(s)`},
		{kind: Rejoining, template: "JoinGroup response: GenerationId -1, {reason}"},
		{kind: Joined, template: "JoinGroup response: GenerationId {generation}, Protocol {assignor}, {_}my MemberId {member}, "},
		{kind: Synced, template: "SyncGroup response: Success"},
		{kind: Assigned, template: `Group "{group}" changed join state {_} -> steady`},
		{kind: Assigned, template: `Group "{group}" changed join state {_} -> started`},
		{kind: Assigned, template: `Group "{group}": setting group assignment to {count} partition`},
		{kind: Trouble, template: `Group "{group}" heartbeat error response {_} assigned): {reason}`},
		{kind: Trouble, why: Coordinator, template: `Group "{group}": marking the coordinator`},
		// These only tell the group of the lines that name none.
		{kind: Trouble, template: `Heartbeat for group "{group}" generation id`},
		{kind: Trouble, template: `Group "{group}" changed `},
	}
}

func franzRows() []row {
	return []row{
		{kind: Started, template: "beginning to manage the group lifecycle"},
		{kind: Started, template: "beginning to manage the next-gen group lifecycle"},
		{kind: Rejoining, template: "forced rejoin quitting heartbeat loop"},
		{kind: Revoked, template: "eager consumer revoking prior assigned partitions"},
		{kind: Rejoining, template: "heartbeat errored", needs: "group"},
		{kind: Rejoining, template: "join group failed", needs: "group"},
		{kind: Rejoining, template: "sync group failed", needs: "group"},
		{kind: Trouble, template: "group manage loop errored"},
		{kind: Trouble, template: "join and sync loop errored"},
		{kind: Rejoining, why: NewMember, template: "join returned MemberIDRequired"},
		{kind: Rejoining, why: Evicted, template: "join returned UnknownMemberID"},
		{kind: Trouble, template: "offset commit returned a fatal group member error"},
		{kind: Trouble, why: Fenced, template: "static instance is held by another member"},
		{kind: Rejoining, why: Evicted, template: "abandoning assignment and rejoining"},
		{kind: Transition, why: Bystander, template: "detected an updated assignment"},
		{kind: Transition, why: NewMember, template: "initial heartbeat received assignment"},
		{kind: Assigned, template: "new group session begun"},
		{kind: Leaving, why: Closed, template: "leaving group", needs: "member_id"},
		{kind: Leaving, why: Closed, template: "leaving next-gen group"},
		{kind: CommitFailed, template: "unable to commit offset", needs: "group"},
		{kind: CommitFailed, template: "default commit failed"},
		{kind: OutOfRange, template: "received OFFSET_OUT_OF_RANGE"},
		{kind: Rejoining, template: "joining group", needs: "group"},
		{kind: Joined, template: "joined", needs: "generation"},
		{kind: Synced, template: "synced", needs: "assigned"},
	}
}

func saramaRows() []row {
	return []row{
		{kind: Rejoining, why: Metadata, template: "loop check partition number goroutine find partitions in topics"},
		{kind: Revoked, template: "consumergroup/session/{member}/{generation} released"},
		{kind: Revoked, template: "consumergroup/session/{member}/{generation} heartbeat loop stopped"},
		{kind: Revoked, template: "loop check partition number {_}routine will exit"},
		{kind: Lost, template: "consumergroup/{group} lost ownership of {partitions}"},
		{kind: Trouble, why: Fenced, template: "group instance id {instance} has been fenced"},
		{kind: Fetching, template: "consumer/broker/{_} added subscription to "},
		{kind: Trouble, template: "client/coordinator coordinator for consumergroup {group} is #"},
		{kind: Trouble, template: "client/coordinator coordinator for {group} is #"},
		{kind: CommitFailed, why: Evicted, template: "kafka: error while consuming {_}not known in the current generation"},
		{kind: CommitFailed, template: "kafka: error while consuming {_}rebalance for the group is in progress"},
		{kind: Trouble, why: Evicted, template: "member is not known in the current generation"},
		{kind: Trouble, why: Coordinator, template: "not coordinated by this broker"},
	}
}

func kafkaGoRows() []row {
	return []row{
		{kind: Started, template: "entering loop for consumer group, {group}"},
		{kind: Revoked, template: "stopped heartbeat for group {group}"},
		{kind: Joined, template: "oined group {group} as member {member} in generation {generation}"},
		{kind: Synced, template: "sync group finished for group, {group}"},
		{kind: Rejoining, why: Metadata, template: "Partition changes found, {_}group: {group}"},
		{kind: Leaving, why: Left, template: "Leaving group {group}, member {member}"},
		{kind: Rejoining, template: "Failed to join group {group}: {reason}"},
		{kind: Rejoining, template: "Failed to sync group {group}: {reason}"},
		{kind: Trouble, why: Coordinator, template: "Unable to establish connection to consumer group coordinator for group {group}: "},
		{kind: OutOfRange, template: "reading before the first offset"},
	}
}

func kafkaJSRows() []row {
	return []row{
		{kind: Started, template: "[Consumer] Starting", needs: "groupId"},
		{kind: Leaving, why: Closed, template: "[Consumer] Stopped", needs: "groupId"},
		{kind: Rejoining, why: Bystander, template: "The group is rebalancing, re-joining"},
		{kind: Synced, template: "Consumer has joined the group"},
		{kind: Rejoining, why: Evicted, template: "not aware of this member, re-joining"},
		{kind: CommitFailed, template: "Response OffsetCommit(", needs: "error"},
		{kind: Trouble, template: "Response Heartbeat(", needs: "error"},
		{kind: Trouble, template: "Response JoinGroup(", needs: "error"},
		{kind: Trouble, template: "Response SyncGroup(", needs: "error"},
		{kind: Rejoining, why: Metadata, template: "Topic has been updated, resync group"},
		{kind: OutOfRange, template: "Offset out of range, resetting"},
		{kind: Trouble, why: Evicted, template: "[Consumer] Crash: {_}not aware of this member"},
		{kind: Leaving, why: Left, template: "[Consumer] Crash: ", needs: "groupId"},
	}
}

// pythonRows serves kafka-python and aiokafka. They took Java's wording and
// added the group, so their rows come first.
func pythonRows() []row {
	return []row{
		{kind: Rejoining, why: Bystander, template: "Heartbeat failed for group {group} because it is rebalancing"},
		{kind: Rejoining, why: Bystander, template: "Group {group} is rebalancing; rejoining"},
		{kind: Rejoining, template: "(Re-)joining group {group}", needs: "no prefix"},
		{kind: Joined, template: "Successfully joined group {group} <Generation {generation} (member_id: {member}, protocol: {assignor})"},
		{kind: Joined, template: "Successfully joined group {group} with generation {generation}"},
		{kind: Joined, template: "Joined group '{group}' (generation {generation}) with member_id {member}"},
		{kind: Synced, template: "Successfully synced group {group} with generation {generation}"},
		{kind: Revoked, template: "Revoking previously assigned partitions {partitions} for group {group}"},
		{kind: Assigned, template: "Setting newly assigned partitions {partitions} for group {group}"},
		{kind: Assigned, template: "Cooperative rebalance complete for group {group}"},
		{kind: Lost, template: "Group {group} lost membership; forcibly revoking {partitions}"},
		{kind: Leaving, why: Left, template: "Leaving consumer group ({group})"},
		{kind: Leaving, why: Left, template: "Leaving consumer group {group}"},
		{kind: Leaving, why: Left, template: "LeaveGroup request succeeded"},
		{kind: Trouble, why: PollTimeout, template: "Heartbeat poll expired"},
		{kind: Trouble, why: Silence, template: "Marking the coordinator dead (node {_}for group {group}: Heartbeat session expired"},
		{kind: Rejoining, why: NewMember, template: "Received member id {member} for group {group}; will retry"},
		{kind: Trouble, why: Silence, template: "Heartbeat session expired"},
		{kind: Trouble, why: Evicted, template: "local member_id was not recognized"},
		{kind: Trouble, why: Evicted, template: "Heartbeat failed for group {group}: generation id is not "},
		{kind: Trouble, why: Coordinator, template: "Marking the coordinator dead (node {_}for group {group}"},
		{kind: Trouble, why: Fenced, template: "for group {group} failed due to fenced id error"},
		{kind: Trouble, why: Fenced, template: "for group {group} due to fenced id error"},
		{kind: Trouble, why: Fenced, template: "due to fenced id error"},
		{kind: Rejoining, why: Metadata, template: "Metadata for topic has changed from {_}: {_} to "}, // not from nothing, as at the start
		{kind: Subscribed, template: "Updating subscribed topics to: "},
		// Their error says the same to an evicted member as to a bystander.
		{kind: CommitFailed, template: "Auto offset commit failed for group {group}"},
		{kind: CommitFailed, template: "OffsetCommit failed for group {group} {reason}"},
		{kind: CommitFailed, template: "OffsetCommit for group {group} failed{reason}"},
		{kind: CommitFailed, template: "Auto offset commit failed"},
		{kind: CommitFailed, template: "group membership out of date"},
		{kind: OutOfRange, template: "is out of range for topic-partition"},
	}
}
