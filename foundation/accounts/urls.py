from django.urls import path

from foundation.accounts import views
from foundation.accounts.sso import CALLBACK_PATH, flow
from foundation.accounts.sso import views as sso

urlpatterns = [
    path("sign-in/", views.sign_in, name="sign-in"),
    path("sign-out/", views.sign_out, name="sign-out"),
    path("join/<str:secret>/", views.join, name="join"),
    path("people/<str:name>/access/", views.change_person, name="person-access"),
    path("people/<str:name>/link/", views.renew_link, name="person-link"),
    path("people/<str:name>/unlink/", sso.unlink, name="person-unlink"),
    path("people/sso/passwords/", sso.set_passwords, name="sso-passwords"),
    path("people/sso/domains/<str:domain>/remove/", sso.remove_domain, name="sso-domain-remove"),
    path("account/", sso.account, name="account"),
    path("account/link/", flow.link, name="account-link"),
    path("account/unlink/", sso.unlink_own, name="account-unlink"),
    path("sso/start/", flow.sign_in, name="sso-start"),
    path("join/<str:secret>/sso/", flow.join, name="sso-join"),
    path(CALLBACK_PATH.removeprefix("/"), flow.callback),
    path("tokens/", views.token_list, name="tokens"),
    path("tokens/<int:token_id>/revoke/", views.revoke_token, name="token-revoke"),
]
