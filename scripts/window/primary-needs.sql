-- Prints each reason why this primary cannot feed the subscriber. Takes these variables:
--   databases      the OIDs of the databases to replicate, with commas
--   standby_name   the standby's application_name
--   standby_slot   its primary_slot_name
--   standby_spaces the OIDs of its tablespaces, with commas
--   in_place       whether the standby itself is converted, and not a copy
with wanted as (
  select string_to_array(:'databases', ',')::oid[] as databases
), room as (
  -- The subscriber has a physical slot and a sender of its own until it is converted.
  select cardinality(databases) + 1 as needed,
         (select count(*) from pg_replication_slots) as slots,
         (select count(*) from pg_stat_replication
          where not (:'in_place' and application_name = :'standby_name')) as senders
  from wanted
), synchronous as (
  select names, coalesce(substring(names from '(?i)^\s*(?:first|any)?\s*(\d+)\s*\(')::int, 1) as needed,
         (select count(*) from pg_stat_replication
          where sync_state <> 'async' and lower(application_name) <> lower(:'standby_name')) as others
  from current_setting('synchronous_standby_names') names where names <> ''
)
select format('wal_level is %s on the primary. Set it to logical, which takes a restart.', current_setting('wal_level'))
where current_setting('wal_level') <> 'logical'
union all
select format('the primary has too few free replication slots. Raise max_replication_slots to %s, which takes a restart, or name fewer databases.', slots + needed)
from room where current_setting('max_replication_slots')::int < slots + needed
union all
select format('the primary has too few free WAL senders. Raise max_wal_senders to %s, which takes a restart, or name fewer databases.', senders + needed)
from room where current_setting('max_wal_senders')::int < senders + needed
union all
select 'synchronous_standby_names has * on the primary, so the subscriber could count as a synchronous standby. List the standbys by name, and reload.'
from synchronous where names ~ '\*'
union all
select format('without this standby the primary has %s of the %s synchronous standbys that it needs, so its commits would hang. Change synchronous_standby_names, and reload.', others, needed)
from synchronous where others < needed
union all
select format('the standby''s slot %s is in synchronized_standby_slots on the primary. Take it out, and reload.', :'standby_slot')
where :'in_place' and :'standby_slot' = any (regexp_split_to_array(current_setting('synchronized_standby_slots'), '[\s,"]+'))
  and :'standby_slot' <> ''
union all
-- pg_createsubscriber drops inherited subscriptions only in the databases that it converts.
select format('database %I is left out but has the subscription %I, whose changes the subscriber would take away from the primary. Include that database.', datname, subname)
from pg_subscription join pg_database d on d.oid = subdbid, wanted where subenabled and d.oid <> all (databases)
union all
-- Replaying CREATE TABLESPACE would link the copy to a folder that the standby uses too.
select format('the standby does not have the tablespace %I yet. Let it catch up first.', spcname)
from pg_tablespace where not :'in_place' and oid >= 16384 and oid <> all (string_to_array(:'standby_spaces', ',')::oid[]);
