-- Prints a statement for each thing in this database that would keep the subscriber from applying
-- the primary's changes as they are, with the reason as a comment.

-- What a trigger writes arrives from the primary too, so it would be there twice. Only triggers for
-- rows (bit 1) and for TRUNCATE (bit 32) fire. Neither statement changes what ordinary sessions do.
select format('ALTER TABLE %s %s TRIGGER %I;  -- it would fire on the subscriber too', c.oid::regclass,
              case tgenabled when 'A' then 'ENABLE' else 'DISABLE' end, tgname)
from pg_trigger join pg_class c on c.oid = tgrelid
where tgenabled in ('A', 'R') and tgtype & 33 <> 0 and relkind = 'r' and relpersistence = 'p'
union all
-- The subscriber writes as the table's owner, and never under policies: see TargetPrivilegesCheck().
select format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY;  -- it would take no change. This lets %I past its policies',
              c.oid::regclass, rolname)
from pg_class c join pg_roles r on r.oid = relowner
where relrowsecurity and relforcerowsecurity and not (rolsuper or rolbypassrls)
  and relkind = 'r' and relpersistence = 'p'
order by 1;
