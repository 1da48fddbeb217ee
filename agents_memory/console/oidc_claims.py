"""The name that an OpenID Connect provider vouches for. Each says so in its own way."""

from collections.abc import Callable, Mapping
from typing import Any

from django.conf import settings

from agents_memory.common.problems import Forbidden

Claims = Mapping[str, Any]
# In the issuer of Entra's `common` and `organizations` endpoints, which serve every tenant.
ANY_TENANT = "{tenantid}"
_UNVERIFIED = "The provider has not verified your e-mail address."


def is_issuer(issuer: str, claims: Claims) -> bool:
    return claims.get("iss") == issuer.replace(ANY_TENANT, str(claims.get("tid")))


def vouched_name(claims: Claims, *, issuer: str, userinfo: Callable[[], Claims]) -> str:
    """`claims` are the ID token's. `userinfo` is asked only if they do not settle it."""
    tenant, claim = settings.MEMORY_OIDC_TENANT, settings.MEMORY_OIDC_CLAIM
    if tenant and str(claims.get("tid")).lower() != tenant:
        raise Forbidden("Your account is not in the tenant that MEMORY_OIDC_TENANT names.")

    def more() -> Claims:
        found = userinfo()
        if found and found.get("sub") != claims["sub"]:
            raise Forbidden("The provider's userinfo is about somebody else.")
        return found

    if ANY_TENANT in issuer and not tenant:
        # Anybody can set up a tenant and write its accounts' claims, except for this one.
        if claim != "email":
            raise Forbidden("With this issuer, MEMORY_OIDC_CLAIM needs MEMORY_OIDC_TENANT.")
        name = claims.get("email") if _is_true(claims.get("xms_edov")) else None
    elif claim == "email":
        name = _verified_address(claims, more)
    elif not (name := claims.get(claim) or more().get(claim)):
        raise Forbidden(f"The provider sent no {claim} claim.")
    if not name:
        raise Forbidden(_UNVERIFIED)
    return str(name)


def _verified_address(claims: Claims, more: Callable[[], Claims]) -> Any:
    address = claims.get("email")
    verdicts = [claims[name] for name in ("email_verified", "xms_edov") if name in claims]
    is_denied = not all(map(_is_true, verdicts))
    if address and verdicts and not is_denied:
        return address
    if settings.MEMORY_OIDC_TENANT and not _is_guest(claims):
        # The tenant's admins write both. An account with no mailbox has only its sign-in name.
        return address if address and not is_denied else claims.get("preferred_username")
    if is_denied:
        return None
    # Okta keeps `email_verified` for userinfo. It vouches only for the address beside it.
    found = more()
    return found.get("email") if _is_true(found.get("email_verified")) else None


def _is_guest(claims: Claims) -> bool:
    """Entra names the directory that a guest comes from, whose admins write their address."""
    return claims.get("idp", claims["iss"]) != claims["iss"] or _is_true(claims.get("acct"))


def _is_true(value: Any) -> bool:
    """Some providers send a boolean as a string or a number."""
    return str(value).lower() in ("true", "1")
