from django.urls import path

from foundation.accounts import views

urlpatterns = [
    path("sign-in/", views.sign_in, name="sign-in"),
    path("sign-out/", views.sign_out, name="sign-out"),
    path("join/<str:secret>/", views.join, name="join"),
    path("people/", views.people_list, name="people"),
    path("people/<str:name>/access/", views.change_person, name="person-access"),
    path("people/<str:name>/link/", views.renew_link, name="person-link"),
    path("tokens/", views.token_list, name="tokens"),
    path("tokens/<int:token_id>/revoke/", views.revoke_token, name="token-revoke"),
]
