import { CircleUser, LogOut } from "lucide-preact";
import { Link } from "wouter-preact";
import { csrfToken } from "../api/client";
import { SaveStatus } from "../labeling/SaveStatus";
import { useIsOperator, useMe } from "./context";
import { NavLink } from "./NavLink";

const OPERATORS = { "/jobs": "All jobs", "/workers": "Workers", "/people": "People" };

export function TopBar() {
  const me = useMe();
  const others = useIsOperator() ? Object.entries(OPERATORS) : [];
  return (
    <header class="topbar">
      <a href="#main" class="skip topbar-link">
        Skip to the content
      </a>
      <Link href="/" className="brand">
        <img src="/static/icon.svg" alt="" />
        Overflight
      </Link>
      <nav aria-label="Main">
        <NavLink href="/" class="topbar-link" isCurrent={(path) => /^\/(projects|$)/.test(path)}>
          Projects
        </NavLink>
        {others.map(([href, title]) => (
          <NavLink href={href} class="topbar-link">
            {title}
          </NavLink>
        ))}
      </nav>
      <SaveStatus quiet />
      <NavLink href="/account" class="topbar-link">
        <CircleUser />
        <span class="unseen">Account of </span>
        <span class="clip">{me.name}</span>
      </NavLink>
      <form method="post" action="/logout">
        <input type="hidden" name="csrf_token" value={csrfToken} />
        <button class="topbar-link" aria-label="Log out" title="Log out">
          <LogOut />
        </button>
      </form>
    </header>
  );
}
